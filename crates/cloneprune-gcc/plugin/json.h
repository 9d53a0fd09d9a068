// A streaming JSON writer. Bytes above ASCII pass through as they are.
#pragma once

#include "compat.h"

namespace cloneprune {

class Json {
public:
  Json &open_object() { return open('{'); }
  Json &close_object() { return close('}'); }
  Json &open_array() { return open('['); }
  Json &close_array() { return close(']'); }

  Json &key(const char *name) {
    string(name).text_ += ':';
    needs_comma_ = false;
    return *this;
  }

  Json &boolean(bool value) { return raw(value ? "true" : "false"); }
  Json &null() { return raw("null"); }
  template <class Number> Json &number(Number value) { return raw(std::to_string(value)); }

  // A null pointer is written as null.
  Json &string(const char *value) { return value ? string(std::string(value)) : null(); }
  Json &string(const std::string &value) {
    open('"');
    for (char byte : value) {
      if (byte == '"' || byte == '\\' || static_cast<unsigned char>(byte) < ' ') {
        char escape[8];
        snprintf(escape, sizeof escape, "\\u%04x", byte);
        text_ += escape;
      } else {
        text_ += byte;
      }
    }
    return close('"');
  }

  template <class Numbers> Json &numbers(const Numbers &values) {
    open_array();
    for (auto value : values)
      number(value);
    return close_array();
  }

  // A value that is JSON already. Nothing is written as null.
  Json &raw(const std::string &value) {
    if (needs_comma_)
      text_ += ',';
    text_ += value.empty() ? std::string_view("null") : value;
    needs_comma_ = true;
    return *this;
  }

  const std::string &text() const { return text_; }

private:
  Json &open(char bracket) {
    raw(std::string(1, bracket));
    needs_comma_ = false;
    return *this;
  }

  Json &close(char bracket) {
    text_ += bracket;
    needs_comma_ = true;
    return *this;
  }

  std::string text_;
  bool needs_comma_ = false;
};

} // namespace cloneprune
