// C vectorised across environments: one learner, fed by 32 CartPoles. Usage: vector_baseline STEPS
//
// Plants, tiles, draws and credit are vector code. The weights are read and written a pair at a
// time, so that no update is lost when two environments share a tile.

#include "cart_pole.h"

constexpr int E = 32;
// Each update lands up to E steps after its value was read, and tilings × α × E must not pass 1.
constexpr float CRITIC_ALPHA = 1.f / TILINGS / E, ACTOR_ALPHA = 0.004f;

// Unrolled first, a loop would not be vectorised.
#define EACH _Pragma("GCC unroll 1") for (int e = 0; e < E; e++)

alignas(64) static float x[E], speed[E], angle[E], spin[E], force[E], previous[E], going[E];
alignas(64) static float values[K][E], eligibility[K][E], owed[K][E], open[K][E], due[K][E];
alignas(64) static uint32_t seeds[E], age[E], low[K + 1][E], high[K + 1][E];
alignas(64) static float delta[E], surprise[E], reads[2 * E], again[2 * E], increments[2 * E];

static float uniform(uint32_t &s) {
    s ^= s << 13, s ^= s >> 17, s ^= s << 5;
    return int(s >> 8) * 0x1p-24f;
}

// `low` has a byte for each of the first four tilings, and `high` for the others.
static Pair &at(int row, int e, int t) {
    return weights[t][reinterpret_cast<uint8_t *>(t < 4 ? low[row] : high[row])[4 * e + t % 4]];
}

static inline void sum(int row, float *pairs) {
    for (int e = 0; e < E; e++) {
        Pair total = at(row, e, 0);
        for (int t = 1; t < TILINGS; t++) total += at(row, e, t);
        __builtin_memcpy(pairs + 2 * e, &total, sizeof total);
    }
}

// The shares of four tilings at once.
static inline uint32_t shares_of(int d, int cell, int first) {
    uint32_t offsets = 0;
    for (int t = 0; t < 4; t++) offsets |= (2 * d + 1) * (first + t) % 8 << 8 * t;
    return (cell * 0x01010101u + offsets & 0x18181818u) >> 3 << 2 * d;
}

int main(int, char **argv) {
    const long steps = std::atol(argv[1]);
    for (int e = 0; e < E; e++) seeds[e] = 2654435761u * (e + 1);
    set_taps();
    long episodes = 0, turn = 0;
    const auto began = std::clock();
    for (int ended = E; turn * E - episodes < steps; turn++, episodes += ended) {
        const int now = turn & (K - 1);
        EACH {
            const Plant p = Plant{x[e], speed[e], angle[e], spin[e]}.after(force[e]);
            x[e] = p.x, speed[e] = p.speed, angle[e] = p.angle, spin[e] = p.spin;
        }
        for (int e = 0; ended && e < E; e++)
            if (!age[e])
                for (float *input : {x, speed, angle, spin}) input[e] = .1f * uniform(seeds[e]) - .05f;
        EACH {
            const int a = cell_of(0, x[e]), b = cell_of(1, speed[e]);
            const int c = cell_of(2, angle[e]), d = cell_of(3, spin[e]);
            low[K][e] = shares_of(0, a, 0) | shares_of(1, b, 0) | shares_of(2, c, 0) | shares_of(3, d, 0);
            high[K][e] = shares_of(0, a, 4) | shares_of(1, b, 4) | shares_of(2, c, 4) | shares_of(3, d, 4);
        }
        sum(now, again);
        sum(K, reads);

        ended = 0;
        EACH {
            const float value = OFFSET + reads[2 * e], h = std::min(std::max(reads[2 * e + 1], -8.f), 8.f);
            float odds = 1 + h * (1.f / 16) * (1 + h * (1.f / 32) * (1 + h * (1.f / 48)));  // of h / 16
            odds *= odds, odds *= odds, odds *= odds, odds *= odds;
            const float p = odds / (1 + odds), right = uniform(seeds[e]) < p ? 1 : 0;
            const bool failed = Plant{x[e], 0, angle[e], 0}.failed(), last = failed | (age[e] == LIMIT);
            delta[e] = 1 + (failed ? 0 : GAMMA * value) - previous[e];
            force[e] = 20 * right - 10, previous[e] = value, going[e] = last ? 0 : 1;
            age[e] = last ? 0 : age[e] + 1, ended += last;
            surprise[e] = right - p;
        }
        for (int k = 0; k < K; k++)
            EACH owed[k][e] += open[k][e] * taps[now][k] * delta[e], open[k][e] *= going[e];
        EACH {
            const float credit = owed[now][e], drift = values[now][e] - OFFSET - again[2 * e];
            increments[2 * e] = CRITIC_ALPHA * due[now][e] * (credit + drift);
            increments[2 * e + 1] = ACTOR_ALPHA * due[now][e] * credit * eligibility[now][e];
            values[now][e] = previous[e], eligibility[now][e] = surprise[e];
            owed[now][e] = 0, open[now][e] = due[now][e] = going[e];
        }
        for (int e = 0; e < E; e++) {
            const Pair step = {increments[2 * e], increments[2 * e + 1]};
            for (int t = 0; t < TILINGS; t++) at(now, e, t) += step;
        }
        EACH low[now][e] = low[K][e], high[now][e] = high[K][e];
    }
    report(steps, episodes, began);
}
