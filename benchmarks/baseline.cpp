// The yardstick for the golden model: examples/cartpole.toml as a tuned scalar program.
//
// It has the same plant, tiles and learning rule (a λ-return over K steps, against a value that
// is read again), in float32 with every size known at compile time. It has no delay queue, no
// saturation and no counters. Usage: baseline STEPS; prints steps per second and the mean return.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

constexpr int INPUTS = 4, TILINGS = 8, TILES = 4, BANK = 256, K = 8, LAST_CELL = 24;
constexpr float ALPHA = 0.015f, GAMMA = 0.99f, DECAY = GAMMA * 0.88f, OFFSET = 64;
constexpr float RANGE[INPUTS] = {2.4f, 3.0f, 0.21f, 3.5f};

struct Weights { float critic, actor; };

static Weights weights[TILINGS][BANK];
static uint64_t shares[INPUTS][LAST_CELL + 1];  // a byte per tiling, so one add serves all eight
static float logistic[257];
static uint64_t seed = 1;

static float uniform() {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (seed >> 40) * 0x1p-24f;
}

static Weights &at(uint64_t tiles, int t) { return weights[t][tiles >> 8 * t & 255]; }

static bool advance(float *s, bool right) {
    float a2 = s[2] * s[2], sin = s[2] * (1 - a2 * (1.f / 6)), cos = 1 - a2 * (.5f - a2 * (1.f / 24));
    float push = (20 * right - 10 + .05f * s[3] * s[3] * sin) * (1 / 1.1f);
    float turning = (9.8f * sin - cos * push) / (2.f / 3 - .05f / 1.1f * cos * cos);
    s[0] += .02f * s[1];
    s[1] += .02f * (push - .05f / 1.1f * cos * turning);
    s[2] += .02f * s[3];
    s[3] += .02f * turning;
    return std::fabs(s[0]) > 2.4f || std::fabs(s[2]) > .20944f;
}

int main(int, char **argv) {
    const long steps = std::atol(argv[1]);
    for (int d = 0, stride = 1; d < INPUTS; d++, stride *= TILES)
        for (int cell = 0; cell <= LAST_CELL; cell++)
            for (int t = 0; t < TILINGS; t++)
                shares[d][cell] += uint64_t((cell + (2 * d + 1) * t % 8) / 8 * stride) << 8 * t;
    for (int i = 0; i <= 256; i++) logistic[i] = 1 / (1 + std::exp(8 - i / 16.f));
    float taps[K][K];  // by the newest step's place in the ring
    for (int now = 0; now < K; now++)
        for (int k = 0; k < K; k++) taps[now][k] = std::pow(DECAY, (now - 1 - k + K) % K);

    uint64_t tiles[K] = {};
    float values[K] = {}, eligibility[K] = {}, owed[K] = {}, open[K] = {}, due[K] = {};
    float state[INPUTS], previous = 0;
    long episodes = 0;
    int age = 0;
    bool right = false;
    const auto start = std::chrono::steady_clock::now();
    for (long step = 0, sample = 0; step < steps; sample++) {
        bool terminated = false;
        if (age == 0)
            for (float &s : state) s = .1f * uniform() - .05f;
        else
            terminated = advance(state, right), step++;

        uint64_t x = 0;
        for (int d = 0; d < INPUTS; d++) {
            int cell = state[d] * (LAST_CELL / 2 / RANGE[d]) + (LAST_CELL / 2 + .5f);
            x += shares[d][std::clamp(cell, 0, LAST_CELL)];
        }
        float value = OFFSET, preference = 0;
        for (int t = 0; t < TILINGS; t++) value += at(x, t).critic, preference += at(x, t).actor;
        float p = logistic[std::clamp(int(preference * 16 + 128.5f), 0, 256)];
        right = uniform() < p;

        const int now = sample % K;
        const float delta = 1 + (terminated ? 0 : GAMMA * value) - previous;
        for (int k = 0; k < K; k++) owed[k] += open[k] * taps[now][k] * delta;
        float again = OFFSET;
        for (int t = 0; t < TILINGS; t++) again += at(tiles[now], t).critic;
        const float dw = due[now] * (values[now] + owed[now] - again);
        const float dtheta = due[now] * owed[now] * eligibility[now];
        for (int t = 0; t < TILINGS; t++)
            at(tiles[now], t).critic += dw, at(tiles[now], t).actor += dtheta;

        tiles[now] = x, previous = values[now] = value, eligibility[now] = right - p;
        owed[now] = 0, open[now] = 1, due[now] = ALPHA;
        if (terminated || age++ == 500) {
            std::fill(open, open + K, 0.f);
            due[now] = 0, age = 0, episodes++;
        }
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    std::printf("%f %f\n", steps / took.count(), double(steps) / episodes);
}
