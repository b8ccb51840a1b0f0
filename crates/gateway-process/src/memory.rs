//! Limits on memory that hold for the whole process.

const MAX_SQLITE_BYTES: u32 = 512 << 20;

pub(crate) fn limit() {
    gateway_core::servers::db::limit_sqlite_memory(MAX_SQLITE_BYTES);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    give_back_large_blocks();
}

/// Left alone, glibc learns from one large result to keep blocks of that size, up to 32 MiB in
/// each thread. Results of up to a megabyte are common, so their pages are still used again.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the allocator has no other way to be told")]
fn give_back_large_blocks() {
    const LARGE_BYTES: i32 = 1280 << 10;
    const SPARE_BYTES: i32 = 3 << 20;

    // SAFETY: `mallopt` takes two integers, and sets a threshold under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BYTES);
        libc::mallopt(libc::M_TRIM_THRESHOLD, SPARE_BYTES);
    }
}
