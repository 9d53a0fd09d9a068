// The guest's first process. Each line of /jobs holds a CLONEPRUNE_LEVEL and a program, which is
// run in its own folder. For each, "\nOUTCOME status length\n" and the standard output go to the
// port that Bochs copies to the host. The argument is each program's time in seconds.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/io.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HOST_PORT = 0xe9 };

// A program that prints more ends by SIGPIPE.
static char output[16 << 20];

static long must(long result, const char *what) {
  if (result < 0)
    err(1, "%s", what);
  return result;
}

static void kill_all_others(int signal) {
  (void)signal;
  kill(-1, SIGKILL);
}

static pid_t start(char *program, int output_pipe) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output_pipe, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child;
  int error = posix_spawn(&child, program, &files, NULL, (char *[]){program, NULL}, environ);
  if (error)
    errx(1, "%s: %s", program, strerror(error));
  posix_spawn_file_actions_destroy(&files);
  return child;
}

static void run(char *program, int seconds) {
  int ends[2], status;
  must(pipe2(ends, O_CLOEXEC), "pipe");
  alarm(seconds);
  pid_t child = start(program, ends[1]);
  close(ends[1]);
  FILE *printed = fdopen(ends[0], "r");
  size_t length = fread(output, 1, sizeof output, printed);
  fclose(printed);
  must(waitpid(child, &status, 0), "waitpid");
  alarm(0);

  char header[64];
  status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  outsb(HOST_PORT, header, sprintf(header, "\nOUTCOME %d %zu\n", status, length));
  outsb(HOST_PORT, output, length);
}

int main(int argc, char **argv) {
  must(ioperm(HOST_PORT, 1, 1), "ioperm");
  must(mount("dev", "/dev", "devtmpfs", 0, NULL), "/dev");
  must(mount("proc", "/proc", "proc", 0, NULL), "/proc");
  signal(SIGALRM, kill_all_others);
  setenv("LD_LIBRARY_PATH", ".:/lib", 1);

  FILE *jobs = fopen("/jobs", "re");
  char level[32], program[512], folder[512];
  while (fscanf(jobs, "%31s %511[^\n]", level, program) == 2) {
    setenv("CLONEPRUNE_LEVEL", level, 1);
    must(chdir(dirname(strcpy(folder, program))), program);
    run(program, atoi(argv[argc - 1]));
  }
  return reboot(RB_AUTOBOOT);
}
