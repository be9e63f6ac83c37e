//! The arguments of `#[test_case(...)]`, checked and turned into the harness's `RawAnnotation`s.

use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

use crate::arguments::{self, Argument, Value, label};
use crate::serial;
use crate::tokens::{
    Errors, Items, as_group, as_written, code, flatten, optional, split, stream, string,
    string_value,
};

pub const KEYS: &[&str] = &[
    "xfail",
    "flaky",
    "skip",
    "missing",
    "wip",
    "time",
    "timeout",
    "tags",
    "serial",
    "exclusive",
    "isolate",
    "main_thread",
    "thread_panics",
    "name",
    "args",
    "matrix",
];

/// Each case is compiled, so many more would take rustc minutes.
const LARGEST_MATRIX: usize = 10_000;

/// What one attribute says.
#[derive(Default)]
pub struct Annotations {
    /// Expressions of type `RawAnnotation`.
    pub raw_annotations: Vec<TokenStream>,
    pub name: Option<(String, Span)>,
    /// The values of each case: one for `args`, and any number for `matrix`.
    pub args: Option<(Vec<Vec<TokenStream>>, Span)>,
    pub is_matrix: bool,
}

impl Annotations {
    pub fn parse(list: TokenStream, errors: &mut Errors) -> Self {
        let mut annotations = Self::default();
        for argument in arguments::parse(list, "annotation", KEYS, errors) {
            annotations.add(&argument, errors);
        }
        annotations
    }

    /// The annotations of something that has no parametrised cases.
    pub fn parse_raw(list: TokenStream, errors: &mut Errors) -> Vec<TokenStream> {
        let annotations = Self::parse(list, errors);
        if let Some(span) = annotations.case_span() {
            errors.add(span, "only a test function can have parametrised cases");
        }
        annotations.raw_annotations
    }

    /// Where the attribute declares a parametrised case, if it does.
    pub fn case_span(&self) -> Option<Span> {
        self.args.as_ref().map(|args| args.1).or(self.name.as_ref().map(|name| name.1))
    }

    fn add(&mut self, argument: &Argument, errors: &mut Errors) -> Option<()> {
        match (&*argument.key, &argument.value) {
            ("xfail" | "flaky" | "skip" | "missing" | "wip", _) => {
                self.raw_annotations.push(mark(argument, errors));
            }
            ("time", _) => self.add_budgets(argument, errors)?,
            ("timeout", _) => self.raw_annotations.push(time(argument, errors)?.0),
            ("tags", _) => {
                let list = argument.list(r#""db", "slow""#, errors)?;
                for tag in split(list, Items::Expressions) {
                    let tag = label(&tag, argument.span, errors);
                    self.raw_annotations
                        .extend(tag.map(|tag| code("@RawAnnotation::Tag($)", &[tag])));
                }
            }
            ("serial", _) => self.raw_annotations.push(serial::parse(argument, errors)?),
            ("name", _) => {
                let (name, span) = argument.text("empty", errors)?;
                if name.is_empty() || name.trim() != name || name.contains(char::is_control) {
                    errors.add(span, "a case's name is one line, with no space around it");
                }
                self.name = Some((name, span));
            }
            ("args" | "matrix", _) if self.args.is_some() => {
                errors
                    .add(argument.span, "`args` and `matrix` each need an attribute of their own");
            }
            ("args", _) => {
                let values = expressions(argument.list(r#"1, "a""#, errors)?);
                self.args = Some((vec![values], argument.span));
            }
            ("matrix", _) => {
                let cases = combinations(argument, errors).unwrap_or_default();
                (self.args, self.is_matrix) = (Some((cases, argument.span)), true);
            }
            (switch, Value::None) => self.raw_annotations.push(variant(switch)),
            (switch, _) => errors.add(argument.span, format!("`{switch}` takes no value")),
        }
        Some(())
    }

    fn add_budgets(&mut self, argument: &Argument, errors: &mut Errors) -> Option<()> {
        let list = argument.list(r#"cpu_max = "50ms", real_max = "2s""#, errors)?;
        let (mut least, mut most) = (None, None);
        for budget in arguments::parse(list, "budget", &["cpu_min", "cpu_max", "real_max"], errors)
        {
            let Some((raw, nanos)) = time(&budget, errors) else { continue };
            self.raw_annotations.push(raw);
            match &*budget.key {
                "cpu_min" => least = nanos.map(|nanos| (nanos, budget.span)),
                "cpu_max" => most = nanos,
                _ => {}
            }
        }
        let (least, span) = least?;
        if least > most? {
            errors.add(span, "`cpu_min` is more than `cpu_max`");
        }
        Some(())
    }
}

fn expressions(list: TokenStream) -> Vec<TokenStream> {
    split(list, Items::Expressions).iter().map(|value| stream(value)).collect()
}

/// Every way to take a value from each of a matrix's lists. The last list varies fastest.
fn combinations(matrix: &Argument, errors: &mut Errors) -> Option<Vec<Vec<TokenStream>>> {
    let mut cases = vec![Vec::new()];
    for list in expressions(matrix.list(r#"[1, 2], ["a", "b"]"#, errors)?) {
        let tokens = flatten(list);
        let values = match &tokens[..] {
            [only] => as_group(only, Delimiter::Bracket).map(|group| expressions(group.stream())),
            _ => None,
        };
        let Some(values) = values.filter(|values| !values.is_empty()) else {
            let span = tokens.first().map_or(matrix.span, TokenTree::span);
            errors.add(span, "expected a list of one or more values, such as `[1, 2]`");
            return None;
        };
        if cases.len() * values.len() > LARGEST_MATRIX {
            let message = format!("this makes over {LARGEST_MATRIX} cases; use subtests instead");
            errors.add(matrix.span, message);
            return None;
        }
        for case in std::mem::take(&mut cases) {
            cases.extend(
                values.iter().map(|value| [&case[..], std::slice::from_ref(value)].concat()),
            );
        }
    }
    Some(cases)
}

/// The path of the `RawAnnotation` for a key: `RawAnnotation::CpuMax` for `cpu_max`.
fn variant(key: &str) -> TokenStream {
    let name: String = key.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    code(&format!("@RawAnnotation::{name}"), &[])
}

fn mark(argument: &Argument, errors: &mut Errors) -> TokenStream {
    let key = &*argument.key;
    let (mut when, mut reason, mut detail, mut delay) = (None, None, None, None);
    let known: &[&str] = match key {
        "xfail" => &["when", "reason", "expected"],
        "flaky" => &["when", "reason", "retries", "delay"],
        _ => &["when", "reason"],
    };
    match &argument.value {
        Value::None => {}
        Value::Assigned(value) if string_value(value).is_some() => reason = Some(stream(value)),
        Value::Assigned(value) => when = Some(stream(value)),
        Value::List(list) => {
            for part in arguments::parse(list.clone(), &format!("part of `{key}`:"), known, errors)
            {
                match &*part.key {
                    "when" => when = part.expression("cfg!(windows)", errors),
                    "reason" => reason = part.expression(r#""why""#, errors),
                    "expected" => detail = part.expression(r#""text of the failure""#, errors),
                    "delay" => delay = duration(&part, errors).map(|(time, _)| time),
                    _ => detail = part.expression("3", errors),
                }
            }
        }
    }
    // A test that did not run should always say why.
    let reason = reason.unwrap_or_else(|| match (&when, key) {
        (Some(condition), "skip" | "missing") => {
            let source = as_written(condition.clone());
            string(&needs(&source).unwrap_or(source))
        }
        _ => string(""),
    });
    let when = optional(when.map(|condition| code("|| $", &[condition])));
    let mark = code("@When { condition: $, reason: $ }", &[when, reason]);
    match key {
        "xfail" => code("$($, $)", &[variant(key), mark, optional(detail)]),
        "flaky" => code("$($, $, $)", &[variant(key), mark, optional(detail), optional(delay)]),
        _ => code("$($)", &[variant(key), mark]),
    }
}

/// Puts a condition such as `!has_env("URL") || !has_program("psql")` into words.
fn needs(condition: &str) -> Option<String> {
    let need = |part: &str| {
        let call = part.trim().strip_prefix('!')?.trim_start_matches("::");
        let (function, rest) = call.trim_start_matches("verdicts::").split_once("(\"")?;
        let name = rest.strip_suffix("\")").filter(|name| !name.contains(['"', '\\']))?;
        match function {
            "has_env" => Some(format!("the variable {name}")),
            "has_program" => Some(format!("the program {name}")),
            _ => None,
        }
    };
    let all: Option<Vec<String>> = condition.split("||").map(need).collect();
    Some(format!("needs {}", all?.join(" and ")))
}

/// The annotation for a duration, and its nanoseconds if it is a literal.
fn time(argument: &Argument, errors: &mut Errors) -> Option<(TokenStream, Option<u64>)> {
    let (time, nanos) = duration(argument, errors)?;
    Some((code("$($)", &[variant(&argument.key), time]), nanos))
}

/// An expression of type `Time`, and its nanoseconds if it is a literal.
fn duration(argument: &Argument, errors: &mut Errors) -> Option<(TokenStream, Option<u64>)> {
    let value = argument.expression(r#""1.5s""#, errors)?;
    let tokens = flatten(value.clone());
    let [TokenTree::Literal(_)] = &tokens[..] else {
        return Some((code("@Time::Computed(|| $)", &[value]), None));
    };
    let (text, span) = argument.text("1.5s", errors)?;
    // To humantime, `2M` is two months.
    let problem = match humantime::parse_duration(&text.to_ascii_lowercase()) {
        Ok(time) if time.is_zero() && !matches!(&*argument.key, "cpu_min" | "delay") => {
            "no test is that quick".into()
        }
        Ok(time) => {
            let nanos = u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
            return Some((code(&format!("@Time::Nanos({nanos})"), &[]), Some(nanos)));
        }
        Err(error) => error.to_string(),
    };
    errors.add(span, format!(r#"bad duration {text:?}: {problem}; try "250ms", "1.5s" or "2m""#));
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_plain_need_is_put_into_words() {
        let both = super::needs(r#"!verdicts::has_env("URL") || !has_program("psql")"#);
        assert_eq!(both.unwrap(), "needs the variable URL and the program psql");
        for other in [r#"has_env("A")"#, r#"!has_env("A") && !has_env("B")"#, "!has_env(name)"] {
            assert_eq!(super::needs(other), None);
        }
    }
}
