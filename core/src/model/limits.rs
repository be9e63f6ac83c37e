//! When a test is killed for time.

use std::time::Duration;

use super::{Annotations, Policy};

const BUDGET_TO_LIMIT: u32 = 10;
const SHORTEST_DERIVED: Duration = Duration::from_secs(1);
/// A test with only a CPU budget may still sleep for ever.
const WALL_BEHIND_CPU: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub wall: Option<Duration>,
    pub cpu: Option<Duration>,
}

impl Limits {
    pub fn of(annotations: &Annotations, policy: &Policy) -> Self {
        let derive =
            |budget: Duration| budget.saturating_mul(BUDGET_TO_LIMIT).max(SHORTEST_DERIVED);
        let cpu = annotations.cpu_max.map(derive);
        let wall = annotations
            .timeout
            .or(policy.timeout)
            .or(annotations.real_max.map(derive))
            .or(cpu.map(|cpu| cpu.max(WALL_BEHIND_CPU)));
        Self { wall: wall.map(|wall| policy.scale(wall)), cpu: cpu.map(|cpu| policy.scale(cpu)) }
    }

    pub fn any(self) -> bool {
        self.wall.is_some() || self.cpu.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(annotations: Annotations, policy: &Policy) -> (Option<u64>, Option<u64>) {
        let limits = Limits::of(&annotations, policy);
        (limits.wall.map(|wall| wall.as_secs()), limits.cpu.map(|cpu| cpu.as_secs()))
    }

    #[test]
    fn limits_follow_budgets_unless_a_timeout_is_given() {
        let (none, secs) = (Annotations::new, Duration::from_secs);
        let plain = Policy::default();
        assert_eq!(seconds(none().cpu_min(secs(1)), &plain), (None, None));
        assert_eq!(seconds(none().real_max(Duration::from_millis(1)), &plain), (Some(1), None));
        assert_eq!(seconds(none().cpu_max(secs(1)), &plain), (Some(60), Some(10)));
        assert_eq!(seconds(none().cpu_max(secs(7)), &plain), (Some(70), Some(70)));
        assert_eq!(
            seconds(none().cpu_max(secs(7)).real_max(secs(2)), &plain),
            (Some(20), Some(70))
        );

        let scaled = Policy { timeout: Some(secs(5)), time_scale: 3.0, ..plain };
        assert_eq!(seconds(none().real_max(secs(2)), &scaled), (Some(15), None));
        assert_eq!(seconds(none().timeout(secs(1)).cpu_max(secs(1)), &scaled), (Some(3), Some(30)));
    }
}
