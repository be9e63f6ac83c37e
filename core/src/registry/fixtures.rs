//! The values that setups made, which tests and teardowns find by type.

use std::any::{Any, TypeId, type_name};
use std::cell::{Ref, RefCell, RefMut};
use std::mem;
use std::sync::Arc;

use super::executor::Executor;
use crate::model::Failure;

/// Boxed, so that the last owner can move it out without knowing its type.
pub type Shared = Arc<Box<dyn Any + Send + Sync>>;

pub enum Value {
    Own(Box<dyn Any>),
    Shared(Shared),
    /// A parameter took it by value.
    Moved,
}

impl Value {
    fn get(&self) -> Option<&dyn Any> {
        match self {
            Value::Own(value) => Some(&**value),
            Value::Shared(value) => Some(&***value),
            Value::Moved => None,
        }
    }

    /// Becomes `Own` if nobody else holds it, as when its teardown runs.
    fn unshare(&mut self) {
        *self = match mem::replace(self, Value::Moved) {
            Value::Shared(value) => {
                Arc::try_unwrap(value).map_or_else(Value::Shared, |value| Value::Own(value))
            }
            other => other,
        };
    }
}

/// A stack of values. Of two with one type, the later hides the earlier.
pub struct Fixtures {
    slots: Vec<(Option<TypeId>, RefCell<Value>)>,
    #[doc(hidden)]
    pub executor: Executor,
}

const TWICE: &str = "is taken by two parameters, and one of them is not a shared reference";
const MOVED: &str = "was moved into an earlier function; have that take it by reference";
const LENT: &str = "comes from a per-worker setup, so it can only be taken by shared reference";

fn problem(type_name: &str, what: &str) -> Failure {
    Failure::new(format!("`{type_name}` {what}"))
}

impl Fixtures {
    #[doc(hidden)]
    pub fn for_test() -> Self {
        Self { slots: Vec::new(), executor: Executor::for_test() }
    }

    /// For the setups whose values outlive a test.
    #[doc(hidden)]
    pub fn for_process() -> Self {
        Self { slots: Vec::new(), executor: Executor::for_process() }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    #[doc(hidden)]
    pub fn push(&mut self, value: Value) {
        self.slots.push((value.get().map(Any::type_id), RefCell::new(value)));
    }

    #[doc(hidden)]
    pub fn pop(&mut self) -> Option<Value> {
        self.slots.pop().map(|(_, value)| value.into_inner())
    }

    /// Where the value that a parameter of this type would get is on the stack.
    #[doc(hidden)]
    pub fn position(&self, wanted: TypeId) -> Option<usize> {
        self.slots.iter().rposition(|(found, _)| *found == Some(wanted))
    }

    fn find(&self, wanted: TypeId, name: &str) -> Result<&RefCell<Value>, Failure> {
        let absent = || Failure::new(format!("no setup in scope provides `{name}`"));
        Ok(&self.slots[self.position(wanted).ok_or_else(absent)?].1)
    }

    fn find_own(&self, wanted: TypeId, name: &str) -> Result<RefMut<'_, Value>, Failure> {
        let slot = self.find(wanted, name)?;
        let mut value = slot.try_borrow_mut().map_err(|_| problem(name, TWICE))?;
        value.unshare();
        match *value {
            Value::Shared(_) => Err(problem(name, LENT)),
            _ => Ok(value),
        }
    }

    pub fn get<T: Any>(&self) -> Result<Ref<'_, T>, Failure> {
        let name = type_name::<T>();
        let slot = self.find(TypeId::of::<T>(), name)?;
        let value = slot.try_borrow().map_err(|_| problem(name, TWICE))?;
        Ref::filter_map(value, |value| value.get()?.downcast_ref())
            .map_err(|_| problem(name, MOVED))
    }

    pub fn get_mut<T: Any>(&self) -> Result<RefMut<'_, T>, Failure> {
        let name = type_name::<T>();
        RefMut::filter_map(self.find_own(TypeId::of::<T>(), name)?, |value| match value {
            Value::Own(value) => value.downcast_mut(),
            _ => None,
        })
        .map_err(|_| problem(name, MOVED))
    }

    pub fn take<T: Any>(&self) -> Result<T, Failure> {
        let name = type_name::<T>();
        let value = mem::replace(&mut *self.find_own(TypeId::of::<T>(), name)?, Value::Moved);
        match value {
            Value::Own(value) => value.downcast().ok().map(|value| *value),
            _ => None,
        }
        .ok_or_else(|| problem(name, MOVED))
    }

    /// Awaits a test's body.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.executor.block_on(future, false)
    }

    /// Awaits a setup or teardown. The tasks that it spawns go on running afterwards.
    pub fn block_on_shared<F: Future>(&self, future: F) -> F::Output {
        self.executor.block_on(future, true)
    }
}
