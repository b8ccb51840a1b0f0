//! Offers `layout.ld` to the binaries, for a release build whose linker takes it.
//!
//! The functions that run in an ordinary start and call are a twentieth of the program. Side by
//! side, they take far fewer pages of memory. The layout changes no behaviour.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=layout.ld");
    let is = |variable, value: &str| env::var(variable).is_ok_and(|it| it == value);
    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let argument = format!("-T{}", folder.join("layout.ld").display());
    if is("PROFILE", "release") && is("CARGO_CFG_TARGET_OS", "linux") && links(&argument).is_some()
    {
        println!("cargo::metadata=argument={argument}");
    }
}

/// Links an empty program as the binaries will be. mold and gold do not know such scripts.
fn links(argument: &str) -> Option<()> {
    let out = env::var_os("OUT_DIR")?;
    std::fs::write(Path::new(&out).join("empty.rs"), "fn main() {}").ok()?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.current_dir(out).args(["empty.rs", "--target", &env::var("TARGET").ok()?]);
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}")).output().ok()?.status.success().then_some(())
}
