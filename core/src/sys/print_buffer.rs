//! The buffer that std's print macros write to while a test's output is captured.

use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

pub struct PrintBuffer {
    shared: Arc<Mutex<Vec<u8>>>,
    /// Where the vector is, since a `Mutex` tells that only to whoever holds it.
    address: usize,
}

impl Default for PrintBuffer {
    fn default() -> Self {
        let mut shared = Arc::new(Mutex::new(Vec::new()));
        let vector = Arc::get_mut(&mut shared).and_then(|mutex| mutex.get_mut().ok());
        Self { address: vector.map_or(0, |it| std::ptr::from_mut(it).expose_provenance()), shared }
    }
}

impl PrintBuffer {
    pub fn shared(&self) -> &Arc<Mutex<Vec<u8>>> {
        &self.shared
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, Vec<u8>>> {
        match self.shared.try_lock() {
            Ok(bytes) => Some(bytes),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Copies it although a thread that crashed or hangs in the middle of printing holds the lock.
    /// Gives nothing unless this process is already being ended for that.
    pub fn salvage(&self) -> Vec<u8> {
        if !super::crash::has_pending_kill() {
            return Vec::new();
        }
        // SAFETY: the vector lives as long as `shared`. Its holder is parked or stuck outside the
        // vector's own methods, or else this read may fault, in a process that runs no more tests.
        unsafe { (*std::ptr::with_exposed_provenance::<Vec<u8>>(self.address)).clone() }
    }
}
