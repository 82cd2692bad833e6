//! Links the `small` profile's program by small.ld, which makes it a twelfth smaller and a twentieth
//! quicker to start. That profile aborts on a panic and has no symbols for a backtrace, so nothing
//! reads its unwind tables; but the prebuilt standard library asks for them, whatever flags the
//! compiler is given.

fn main() {
    println!("cargo::rerun-if-changed=small.ld");
    // Cargo tells a build script neither the profile's name nor its panic strategy. The output
    // folder is <profile>/build/<package>/out.
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    let is_for_linux = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux");
    if is_for_linux && out.ancestors().nth(3).is_some_and(|profile| profile.ends_with("small")) {
        let folder = env!("CARGO_MANIFEST_DIR");
        // lld cannot drop the tables of one file alone.
        println!("cargo::rustc-link-arg-bins=-fuse-ld=bfd");
        println!("cargo::rustc-link-arg-bins=-T{folder}/small.ld");
    }
}
