//! Preloaded into doctests, which pass whenever their process exits with 0. It fails one that gets
//! there through a line that the patch adds. `exits` has the place of each, as "/path:line:".

use std::backtrace::Backtrace;
use std::ffi::{c_char, c_int, c_void};

const RTLD_NEXT: isize = -1;

extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
}

fn leaves_by_the_patch() -> Option<String> {
    // The compiler and the linker have this library too.
    std::env::current_exe().ok().filter(|program| program.ends_with("rust_out"))?;
    let stack = Backtrace::force_capture().to_string();
    include_str!("exits").lines().any(|place| stack.contains(place)).then_some(stack)
}

/// Takes the place of the C library's function, which a return from `main` does not come through.
#[no_mangle]
pub unsafe extern "C" fn exit(mut code: c_int) -> ! {
    if let Some(stack) = (code == 0).then(leaves_by_the_patch).flatten() {
        eprintln!("the example exited with 0 before its end\n{stack}");
        code = 101;
    }
    let next = dlsym(RTLD_NEXT, b"exit\0".as_ptr().cast());
    std::mem::transmute::<*mut c_void, extern "C" fn(c_int) -> !>(next)(code)
}
