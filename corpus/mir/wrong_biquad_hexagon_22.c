/* A second-order filter section, which LLVM 22 pipelines wrongly.
 *
 *   clang-22 --target=hexagon -mcpu=hexagonv67 -G0 -O2 -ffreestanding -fno-unroll-loops \
 *     -fno-vectorize -fno-slp-vectorize -S -emit-llvm wrong_biquad_hexagon_22.c -o biquad.ll
 *   validate-llc --llc llc-22 biquad.ll
 */
void kernel(float *restrict a, const float *restrict b, float *restrict c, int n, int k) {
  float w1 = c[0], w2 = c[1];
  for (int i = 0; i < n; i++) {
    float w = b[i] + 0.6f * w1 - 0.3f * w2;
    a[i] = 0.2f * w + 0.4f * w1 + 0.1f * w2;
    w2 = w1;
    w1 = w;
  }
  c[0] = w1;
  c[1] = w2;
}
