__attribute__((target_clones("default", "avx2")))
void scale(float *restrict a, const float *restrict b, int n) {
#pragma omp parallel for simd
  for (int i = 0; i < n; i++)
    a[i] = 3 * b[i];
}
