// What the two yardsticks for examples/cartpole.toml share: its plant, its tiles and its weights.
//
// The rule is the same too (a λ-return over K steps, against a value that is read again), in float32
// with every size known at compile time. There is no delay queue, no saturation and no counter.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

constexpr int INPUTS = 4, TILINGS = 8, TILES = 4, BANK = 256, K = 8, LAST_CELL = 24, LIMIT = 500;
constexpr float GAMMA = 0.99f, DECAY = GAMMA * 0.88f, OFFSET = 64;
constexpr float RANGE[INPUTS] = {2.4f, 3.0f, 0.21f, 3.5f};

// A critic's weight and an actor's, so that one load or one addition serves both.
using Pair = float __attribute__((vector_size(8)));

static Pair weights[TILINGS][BANK];
static float taps[K][K];  // by the newest step's place in the ring

inline void set_taps() {
    for (int now = 0; now < K; now++)
        for (int k = 0; k < K; k++) taps[now][k] = std::pow(DECAY, (now - 1 - k + K) % K);
}

inline int cell_of(int d, float input) {
    const int cell = input * (LAST_CELL / 2 / RANGE[d]) + (LAST_CELL / 2 + .5f);
    return std::min(std::max(cell, 0), LAST_CELL);
}

// What an input's cell adds to a tiling's index.
inline int share_of(int d, int cell, int t) { return (cell + (2 * d + 1) * t % 8) >> 3 << 2 * d; }

struct Plant {
    float x, speed, angle, spin;

    Plant after(float force) const {
        const float a2 = angle * angle;
        const float sin = angle * (1 - a2 * (1.f / 6)), cos = 1 - a2 * (.5f - a2 * (1.f / 24));
        const float push = (force + .05f * spin * spin * sin) * (1 / 1.1f);
        const float turn = (9.8f * sin - cos * push) * (.02f / (2.f / 3 - .05f / 1.1f * cos * cos));
        return {x + .02f * speed, speed + .02f * push - .05f / 1.1f * cos * turn,
                angle + .02f * spin, spin + turn};
    }

    bool failed() const { return (std::fabs(x) > 2.4f) | (std::fabs(angle) > .20944f); }
};

// Prints steps per second of processor time, and the mean return.
inline void report(long steps, long episodes, std::clock_t began) {
    const double seconds = double(std::clock() - began) / CLOCKS_PER_SEC;
    std::printf("%.0f %.1f\n", steps / seconds, double(steps) / episodes);
}
