/* CRC-32C, with the processor's instruction where it has one. Call crc_init() first. */

#include "buffers.h"

static uint32_t crc_tables[8][256];

static uint32_t crc_portable(const uint8_t *p, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (; size >= 8; p += 8, size -= 8) {
        uint64_t word = load64(p) ^ crc;
        crc = 0;
        for (int i = 0; i < 8; i++) crc ^= crc_tables[7 - i][word >> 8 * i & 0xFF];
    }
    for (; size; p++, size--) crc = crc >> 8 ^ crc_tables[0][(crc ^ *p) & 0xFF];
    return ~crc;
}

#if defined(__x86_64__) && defined(__GNUC__)
#include <nmmintrin.h>
#define CRC_TARGET __attribute__((target("sse4.2")))
#define CRC_AVAILABLE __builtin_cpu_supports("sse4.2")
#define CRC_WORD _mm_crc32_u64
#define CRC_BYTE _mm_crc32_u8
#elif defined(__aarch64__) && defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#define CRC_TARGET
#define CRC_AVAILABLE 1
#define CRC_WORD __crc32cd
#define CRC_BYTE __crc32cb
#elif defined(__aarch64__) && defined(__linux__) && !defined(__clang__)
#include <arm_acle.h>
#include <sys/auxv.h>
#define CRC_TARGET __attribute__((target("+crc")))
#define CRC_AVAILABLE (getauxval(AT_HWCAP) & HWCAP_CRC32)
#define CRC_WORD __crc32cd
#define CRC_BYTE __crc32cb
#endif

#ifdef CRC_AVAILABLE
CRC_TARGET static uint32_t crc_hardware(const uint8_t *p, size_t size) {
    uint64_t crc = UINT32_MAX;
    for (; size >= 8; p += 8, size -= 8) crc = CRC_WORD(crc, load64(p));
    for (; size; p++, size--) crc = CRC_BYTE((uint32_t)crc, *p);
    return ~(uint32_t)crc;
}
#endif

static uint32_t (*crc32c)(const uint8_t *, size_t) = crc_portable;

static void crc_init(void) {
    for (int table = 0; table < 8; table++) {
        for (uint32_t byte = 0; byte < 256; byte++) {
            uint32_t crc = table ? crc_tables[table - 1][byte] : byte;
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78u : 0);
            crc_tables[table][byte] = crc;
        }
    }
#ifdef CRC_AVAILABLE
    if (CRC_AVAILABLE) crc32c = crc_hardware;
#endif
}

static inline uint32_t mask_crc(uint32_t crc) { return (crc >> 15 | crc << 17) + 0xA282EAD8u; }
