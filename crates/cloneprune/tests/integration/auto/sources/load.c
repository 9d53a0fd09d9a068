#include <dlfcn.h>

int main(int argc, char **argv) {
  int result = 0;
  for (int round = 0; round < 2; round++) {
    void *library = dlopen("./library.so", RTLD_NOW);
    result |= ((int (*)(int, char **))dlsym(library, "main"))(argc, argv);
    dlclose(library);
  }
  return result;
}
