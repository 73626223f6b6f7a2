// Tuned scalar C: one learner in a closed loop with one CartPole. Usage: baseline STEPS
//
// Each step waits for the last, so the aim is a short path from one action to the next. The plant
// and the tiles are worked out for both actions while the learner chooses, and the choice compares
// θ·x with the logit of a draw, which keeps σ off that path.

#include "cart_pole.h"

constexpr Pair ALPHA = {0.015f, 0.004f};

static uint64_t shares[INPUTS][LAST_CELL + 1];  // a byte per tiling, so one add serves all eight
static float logistic[257], logit[1024];
static uint64_t seed = 1;

static uint32_t draw() { return (seed = seed * 6364136223846793005 + 1442695040888963407) >> 32; }
static float start() { return draw() * (.1f * 0x1p-32f) - .05f; }
static Pair &at(uint64_t tiles, int t) { return weights[t][tiles >> 8 * t & 255]; }

static uint64_t tiles_of(const Plant &p) {
    return shares[0][cell_of(0, p.x)] + shares[2][cell_of(2, p.angle)] +
           shares[1][cell_of(1, p.speed)] + shares[3][cell_of(3, p.spin)];
}

static inline Pair sum(uint64_t x) {
    return ((at(x, 0) + at(x, 1)) + (at(x, 2) + at(x, 3))) +
           ((at(x, 4) + at(x, 5)) + (at(x, 6) + at(x, 7)));
}

int main(int, char **argv) {
    const long steps = std::atol(argv[1]);
    for (int d = 0; d < INPUTS; d++)
        for (int cell = 0; cell <= LAST_CELL; cell++)
            for (int t = 0; t < TILINGS; t++) shares[d][cell] += uint64_t(share_of(d, cell, t)) << 8 * t;
    for (int i = 0; i <= 256; i++) logistic[i] = 1 / (1 + std::exp(8 - i / 16.f));
    for (int i = 0; i < 1024; i++) logit[i] = std::log((i + .5f) / (1023.5f - i));
    set_taps();

    using Ring = float __attribute__((vector_size(4 * K)));
    Ring owed = {}, open = {}, tap[K], only[K] = {};
    for (int now = 0; now < K; now++)
        for (int k = 0; k < K; k++) tap[now][k] = taps[now][k], only[now][k] = k == now;
    uint64_t tiles[K] = {}, ahead[2];
    Pair gains[K] = {};
    Plant next[2];
    float values[K] = {}, previous = 0;
    long episodes = 0;
    int age = 0, right = 0;
    const auto began = std::clock();
    for (long sample = 0; sample - episodes < steps; sample++) {
        if (age == 0) next[right] = {start(), start(), start(), start()}, ahead[right] = tiles_of(next[right]);
        const Plant plant = next[right];
        const uint64_t x = ahead[right];
        const Pair read = sum(x);
        right = logit[draw() >> 22] < read[1];
        next[0] = plant.after(-10), next[1] = plant.after(10);
        ahead[0] = tiles_of(next[0]), ahead[1] = tiles_of(next[1]);

        const int now = sample & (K - 1);
        const bool failed = plant.failed();
        const float value = OFFSET + read[0];
        owed += open * tap[now] * (1 + (failed ? 0 : GAMMA * value) - previous);
        const float credit = owed[now], drift = values[now] - OFFSET - sum(tiles[now])[0];
        const Pair step = gains[now] * Pair{credit + drift, credit};
        for (int t = 0; t < TILINGS; t++) at(tiles[now], t) += step;

        const float p = logistic[std::clamp(int(read[1] * 16 + 128.5f), 0, 256)];
        tiles[now] = x, previous = values[now] = value, gains[now] = ALPHA * Pair{1, right - p};
        owed *= 1 - only[now], open += only[now] * (1 - open);
        if (failed || age++ == LIMIT) open = Ring{}, gains[now] = Pair{}, age = 0, episodes++;
    }
    report(steps, episodes, began);
}
