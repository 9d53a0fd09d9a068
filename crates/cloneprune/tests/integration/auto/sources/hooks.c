// Counts the calls of every kind of entry hook.
#include <stdio.h>

int hooks;

__asm__(".text\n.globl mcount, __fentry__\nmcount: __fentry__: incl hooks(%rip); ret");

void __cyg_profile_func_enter(void *function, void *caller) { hooks++; }

__attribute__((destructor)) static void report(void) { printf("%d hooks\n", hooks); }
