// Models, levels, several features in one version, and features that versions share.
#ifdef __x86_64__
#define V(name) __attribute__((target(name))) int f() { return __COUNTER__; }
V("default") V("arch=core2") V("arch=znver2,gfni") V("arch=haswell,avx512f") V("arch=skylake")
V("arch=x86-64-v4") V("avx512f,avx512vl,avx512bw,gfni,vpclmulqdq") V("avx2,popcnt,gfni")
V("avx2,bmi2") V("avx2") V("fma,bmi") V("avx,aes,pclmul") V("sse4.1,popcnt") V("sse4.2")
V("ssse3") V("sse3") V("mmx")
#else
#define V(name) __attribute__((target_version(name))) int f() { return __COUNTER__; }
V("default") V("sve2+rng+lse") V("sve+i8mm+bf16") V("sve2+flagm") V("sve") V("rng+flagm") V("rng")
V("crc+dotprod") V("sha2+aes") V("fp16") V("rdma") V("lse") V("crc") V("rcpc") V("sm4") V("sha3")
#endif

int use() { return f(); }
