/* Reads a state and an arena, runs the kernel, and writes both out again; and so on to the end of its input. */
#define _DEFAULT_SOURCE
#include "kernel.c"
#include <stdio.h>
#include <sys/mman.h>

uint64_t work(uint64_t a) { return (a * 0x9E3779B97F4A7C15u) >> 7 ^ (a & 0x1ffffffffffffffu); }

int main(void)
{
    unsigned char slot[16];
    void *arena = mmap((void *)ARENA, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena != (void *)ARENA) return 2;
    for (;;) {
        struct kernel_state s = {0};
#define FIELD(name) if (fread(slot, 16, 1, stdin) != 1) return 0; memcpy(&s.name, slot, sizeof s.name);
        FIELDS
#undef FIELD
        if (fread(arena, ARENA_BYTES, 1, stdin) != 1) return 0;
        kernel(&s);
#define FIELD(name) memset(slot, 0, 16); memcpy(slot, &s.name, sizeof s.name); fwrite(slot, 16, 1, stdout);
        FIELDS
        fwrite(arena, ARENA_BYTES, 1, stdout);
    }
}
