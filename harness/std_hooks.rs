//! The two unstable functions of std that libtest captures output with. See `build.rs`.

#![feature(internal_output_capture, thread_spawn_hook)]

use std::sync::{Arc, Mutex};

type Buffer = Arc<Mutex<Vec<u8>>>;

pub fn set_output_capture(buffer: Option<Buffer>) -> Option<Buffer> {
    std::io::set_output_capture(buffer)
}

pub fn add_spawn_hook(hook: fn() -> Box<dyn FnOnce() + Send>) {
    std::thread::add_spawn_hook(move |_| hook());
}
