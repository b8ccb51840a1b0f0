//! How much memory the whole process takes, and keeps.

const MAX_SQLITE_BYTES: u32 = 512 << 20;

pub(crate) fn limit() {
    gateway_core::servers::db::limit_sqlite_memory(MAX_SQLITE_BYTES);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::fix_thresholds();
}

/// For a process whose calls all run on one thread. Its other threads work seldom and briefly.
pub(crate) fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::use_one_arena();
}

/// Gives freed pages back to the system now and then, for ever.
pub(crate) async fn tidy() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::trim_regularly().await;
    std::future::pending().await
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the allocator has no other way to be told")]
mod glibc {
    use std::time::Duration;

    const LARGE_BYTES: i32 = 1280 << 10;
    const SPARE_BYTES: i32 = 3 << 20;
    const TRIM_INTERVAL: Duration = Duration::from_secs(5);

    /// Left alone, glibc learns from one large result to keep blocks of that size, up to 32 MiB in
    /// each thread. Results of up to a megabyte are common, so their pages are still used again.
    pub(super) fn fix_thresholds() {
        // SAFETY: `mallopt` takes two integers, and sets a threshold under the allocator's lock.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BYTES);
            libc::mallopt(libc::M_TRIM_THRESHOLD, SPARE_BYTES);
        }
    }

    /// Otherwise each thread that reloads a file gets an arena, whose free end no trim reaches.
    pub(super) fn use_one_arena() {
        // SAFETY: as above.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }

    /// By itself, glibc keeps every free page that lies below a block in use.
    pub(super) async fn trim_regularly() {
        loop {
            tokio::time::sleep(TRIM_INTERVAL).await;
            // SAFETY: `malloc_trim` touches only free blocks, under the allocator's locks.
            unsafe { libc::malloc_trim(0) };
        }
    }
}
