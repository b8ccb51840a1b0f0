//! Links the binary with the layout that `gateway-process` offers, if it offers one.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(argument) = std::env::var("DEP_GATEWAY_LAYOUT_ARGUMENT") {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}
