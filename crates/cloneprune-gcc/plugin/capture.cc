#include "capture.h"

namespace cloneprune {
namespace {

FILE *real_assembly_file;
char *captured_text;
size_t captured_size;
bool assembler_waits;

[[noreturn]] void capture_failed() {
  fatal_error(UNKNOWN_LOCATION, "cloneprune cannot hold the assembly in memory: %m");
}

// With -pipe.
bool feeds_assembler(FILE *output) {
  const char *driver_options = getenv("COLLECT_GCC_OPTIONS");
  return output == stdout && driver_options && !strstr(driver_options, "'-S'");
}

} // namespace

void mark_finished(const char *separator) {
  if (assembler_waits)
    fprintf(stdout, ".endif%s", separator);
  assembler_waits = false;
}

// GCC's driver removes no output when a signal has killed the compiler.
void mark_unfinished() {
  FILE *output = is_capturing() ? real_assembly_file : asm_out_file;
  struct stat file;
  if (feeds_assembler(output)) {
    // An assembler fails if its input ends inside a conditional. No line is added, so numbers stay.
    fputs(".if 1;", stdout);
    fflush(stdout);
    assembler_waits = true;
    // After an error of GCC's own, the assembler should add none.
    atexit([] { mark_finished("\n"); });
  } else if (output != stdout && !fstat(fileno(output), &file) && S_ISREG(file.st_mode)) {
    // Until it is written, make finds the file out of date.
    const timespec long_ago[2] = {{0, UTIME_OMIT}, {1, 0}};
    futimens(fileno(output), long_ago);
  }
}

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
void write_assembly(const std::string &text) {
  mark_finished(";");
  fwrite(text.data(), 1, text.size(), asm_out_file);
}

} // namespace cloneprune
