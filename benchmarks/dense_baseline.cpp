// The yardstick for the dense store: the textbook actor-critic with one unit, in float32.
// `dense_baseline N STEPS` prints weight updates per second (2N a step), and a checksum.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>

static float *vector(long n) {
    float *v = static_cast<float *>(std::aligned_alloc(64, (4 * n + 63) / 64 * 64));
    for (long i = 0; i < n; i++) v[i] = 0;
    return v;
}

int main(int, char **argv) {
    const long n = std::atol(argv[1]), steps = std::atol(argv[2]), rows = 16;
    const float alpha = 1.0f / 32 / n, gamma = 0.99f, decay = gamma * 0.88f;
    float *w = vector(n), *z = vector(n);
    float *theta = vector(n), *zj = vector(n), *samples = vector(rows * n);
    std::mt19937 random(1);
    std::uniform_real_distribution<float> uniform(0, 1);
    for (long i = 0; i < rows * n; i++) samples[i] = 2 * uniform(random) - 1;

    float eligibility = 0;
    const auto began = std::clock();
    for (long t = 0; t < steps; t++) {
        const float *x = samples + t % rows * n, *next = samples + (t + 1) % rows * n;
        float v = 0, g = 0, h = 0;
#pragma omp simd reduction(+ : v, g) simdlen(32)
        for (long i = 0; i < n; i++) v += w[i] * x[i], g += w[i] * next[i];
        const float step = alpha * (next[0] + gamma * g - v);
#pragma omp simd reduction(+ : h) simdlen(32)
        for (long i = 0; i < n; i++) {
            z[i] = decay * z[i] + x[i];
            w[i] += step * z[i];
            zj[i] = decay * zj[i] + eligibility * x[i];
            theta[i] += step * zj[i];
            h += theta[i] * next[i];
        }
        const float p = 1 / (1 + std::exp(-h));
        eligibility = (uniform(random) < p) - p;
    }
    const double seconds = double(std::clock() - began) / CLOCKS_PER_SEC;
    std::printf("%.0f %g\n", 2.0 * n * steps / seconds, w[0] + theta[0]);
}
