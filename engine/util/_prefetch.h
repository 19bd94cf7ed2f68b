/* Asks for memory ahead of its use. Without the empty asm, GCC drops a loop that does only this. */
static inline void prefetch(const void *address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
    __asm__ volatile("");
#endif
}
