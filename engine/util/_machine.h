/* What only some processors and systems have, which Cython cannot ask about. */

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

/* CRC-32C in one instruction is several times as fast as by tables. */
#if defined(__x86_64__)
#include <nmmintrin.h>
#define CRC_TARGET __attribute__((target("sse4.2")))
#define has_crc_instruction() __builtin_cpu_supports("sse4.2")
#define CRC_WORD _mm_crc32_u64
#elif defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#define CRC_TARGET
#define has_crc_instruction() 1
#define CRC_WORD __crc32cd
#elif defined(__aarch64__) && defined(__linux__) && !defined(__clang__)
#include <arm_acle.h>
#include <sys/auxv.h>
#define CRC_TARGET __attribute__((target("+crc")))
#define has_crc_instruction() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#define CRC_WORD __crc32cd
#else
#define CRC_TARGET
#define has_crc_instruction() 0
#define CRC_WORD(crc, word) 0
#endif

CRC_TARGET
static inline uint32_t crc_by_instruction(uint64_t crc, const uint8_t *words, size_t count) {
    for (uint64_t word; count--; words += 8) memcpy(&word, words, 8), crc = CRC_WORD(crc, word);
    return (uint32_t)crc;
}

#ifdef POSIX_FADV_WILLNEED
#define will_need(file, offset, size) posix_fadvise(file, offset, size, POSIX_FADV_WILLNEED)
#else
#define will_need(file, offset, size) ((void)0)
#endif

#ifdef RUSAGE_THREAD
#define usage_of_thread(usage) getrusage(RUSAGE_THREAD, usage)
#else
#define usage_of_thread(usage) (-1)
#endif

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif
#define modified_ns(status) ((status)->st_mtim.tv_sec * 1000000000LL + (status)->st_mtim.tv_nsec)

/* Asks for memory ahead of its use. Without the empty asm, GCC drops a loop that does only this. */
static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}
