//! What the macros' expansions name. None of it is stable.

pub use core;
pub use std::any::TypeId;
pub use std::option::Option::{None, Some};
pub use std::path::{Path, PathBuf};
pub use std::result::Result::Ok;
pub use std::string::String;
pub use std::{
    compile_error, concat, file, format_args, module_path, option_env, panic, stringify,
};

pub use crate::case::{Returned, fail, missing, skip, tolerate};
pub use crate::compare::{
    Given, Tolerance, check_close, check_null, check_same, check_strings, refute,
};
pub use crate::hooks::StdHooks;
pub use crate::registry::{
    Build, Entry, Function, Kind, Made, Mount, Per, RawAnnotation, SetUp, Setup, Teardown, Textual,
    Time, When, Yielded, entry, given_types, library_entry, mount, plain, registration, type_name,
};
pub use crate::sys::startup;

/// Called in a user's crate, `size_of_val` would be held to that crate's `rust-version` by clippy.
pub const fn has_size<T>(value: &T) -> bool {
    size_of_val(value) != 0
}
