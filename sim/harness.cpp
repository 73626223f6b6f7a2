// Drives any cog under Verilator. Samples and results are opaque runs of 32-bit words.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "Vcog.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif
#if VM_COVERAGE
#include "verilated_cov.h"
#endif

struct Harness {
    VerilatedContext context;
    Vcog cog{&context};
    int64_t sample_words, result_words, patience, cycle = 0;
#if VM_TRACE
    VerilatedVcdC waves;
#endif

    // Inputs settle while the clock is low. Handshakes are read then, and happen at `rise`.
    void settle() { edge(0); }
    void rise() { edge(1), cycle++; }
    void edge(bool high) {
        cog.clk = high;
        cog.eval();
#if VM_TRACE
        if (waves.isOpen()) waves.dump(uint64_t(10 * cycle + 5 * high));
#endif
    }
    void offer(const uint32_t *sample) {
        std::memcpy(&cog.i_payload, sample, std::min<size_t>(sizeof cog.i_payload, 4 * sample_words));
    }
};

extern "C" {

Harness *cog_open(int64_t sample_words, int64_t result_words, int64_t patience) {
    Harness *h = new Harness;
    h->sample_words = sample_words, h->result_words = result_words, h->patience = patience;
    return h;
}

void cog_close(Harness *h) { delete h; }

// Returns the cycles from the first sample taken to the last, or -1 if the cog stops answering.
// With a non-zero `stalls` for a seed, both streams pause at random.
int64_t cog_run(Harness *h, const uint32_t *samples, uint32_t *results, int64_t count, uint64_t stalls) {
    Vcog &cog = h->cog;
    int64_t sent = 0, received = 0, first = 0, last = 0, deadline = h->cycle + h->patience;
    bool sending = true, receiving = true;
    while (received < count || sent < count) {
        if (stalls) {
            stalls = stalls * 6364136223846793005 + 1442695040888963407 | 1;
            sending ^= (stalls >> 61) == 0, receiving ^= (stalls >> 57 & 15) == 0;
        }
        if (!cog.i_valid && sent < count && sending) {
            h->offer(samples + sent * h->sample_words);
            cog.i_valid = 1;
        }
        cog.o_ready = receiving;
        h->settle();
        const bool taken = cog.i_valid && cog.i_ready;
        if (cog.o_valid && cog.o_ready) {
            if (received == count) return -1;  // more results than samples
            uint32_t *result = results + received++ * h->result_words;
            result[0] = 0;
            std::memcpy(result, &cog.o_payload, std::min<size_t>(sizeof cog.o_payload, 4 * h->result_words));
            deadline = h->cycle + h->patience;
        }
        h->rise();
        if (taken) {
            cog.i_valid = 0, last = h->cycle;
            if (sent++ == 0) first = last;
        }
        if (h->cycle > deadline) return -1;
    }
    cog.o_ready = 0;
    return last - first;
}

int64_t cog_step(Harness *h, const uint32_t *sample, uint32_t *result) {
    return cog_run(h, sample, result, 1, 0);
}

int64_t cog_access(Harness *h, const int64_t *addresses, uint64_t *data, int64_t count, bool write) {
    Vcog &cog = h->cog;
    cog.bus_hold = cog.bus_request = 1, cog.bus_write = write;
    for (int64_t i = 0; i < count; i++) {
        cog.bus_address = addresses[i], cog.bus_write_data = data[i];
        const int64_t deadline = h->cycle + h->patience;
        for (h->settle(); !cog.bus_ack; h->settle()) {
            h->rise();
            if (h->cycle > deadline) return -1;
        }
        if (!write) data[i] = cog.bus_read_data;
        h->rise();
    }
    cog.bus_hold = cog.bus_request = 0;
    return 0;
}

// Offers `sample` for `cycles`, then resets the cog for one cycle with whatever is in flight.
void cog_reset(Harness *h, const uint32_t *sample, int64_t cycles) {
    h->offer(sample);
    for (int64_t i = 0; i <= cycles; i++) {
        h->cog.i_valid = i < cycles, h->cog.rst = i == cycles;
        h->settle(), h->rise();
    }
    h->cog.rst = 0;
}

void cog_trace([[maybe_unused]] Harness *h, [[maybe_unused]] const char *path) {
#if VM_TRACE
    h->context.traceEverOn(true);
    h->cog.trace(&h->waves, 99);
    h->waves.open(path);
#endif
}

void cog_cover([[maybe_unused]] Harness *h, [[maybe_unused]] const char *path) {
#if VM_COVERAGE
    h->context.coveragep()->write(path);
#endif
}
}
