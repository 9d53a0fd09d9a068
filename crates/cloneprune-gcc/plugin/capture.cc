#include "capture.h"

namespace cloneprune {
namespace {

FILE *real_assembly_file;
char *captured_text;
size_t captured_size;

[[noreturn]] void capture_failed() {
  fatal_error(UNKNOWN_LOCATION, "cloneprune cannot hold the assembly in memory: %m");
}

} // namespace

void begin_capture() {
  real_assembly_file = asm_out_file;
  asm_out_file = open_memstream(&captured_text, &captured_size);
  if (!asm_out_file)
    capture_failed();
}

bool is_capturing() { return real_assembly_file != nullptr; }

size_t captured_bytes() { return ftell(asm_out_file); }

std::string end_capture() {
  if (ferror(asm_out_file) || fclose(asm_out_file))
    capture_failed();
  asm_out_file = real_assembly_file;
  real_assembly_file = nullptr;
  std::string text(captured_text, captured_size);
  free(captured_text);
  return text;
}

// GCC checks the file for errors when it closes it.
void write_assembly(const std::string &text) { fwrite(text.data(), 1, text.size(), asm_out_file); }

} // namespace cloneprune
