//! What the CLI needs of the operating system, which no test binary does.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "portable.rs")]
mod os;

pub use os::{
    Group, HANG_UP, Keyboard, change_time, identity, is_executable, note_suspension, suspend,
};

/// What a program must have in common with this one to share memory with it, as rustc prints it.
pub fn own_cfgs() -> [String; 3] {
    let endian = if cfg!(target_endian = "little") { "little" } else { "big" };
    [
        format!("target_os=\"{}\"", std::env::consts::OS),
        format!("target_endian=\"{endian}\""),
        format!("target_pointer_width=\"{}\"", usize::BITS),
    ]
}
