use std::collections::HashSet;
use std::path::Component;

use super::format::{read, write};
use super::{Recordable, Restorable, place};
use crate::compare::Flat;
use crate::compare::number::Number;
use crate::model::{Target, TargetKind};

fn round_trip<T: Restorable + ?Sized>(value: &T) -> T::Owned {
    T::restore(&read(&write(&value.record())).unwrap()).unwrap()
}

macro_rules! round_trips {
    ($name:ident, $float:ident, $bits:ident, $complex:ident) => {
        #[test]
        fn $name() {
            let mut random = fastrand::Rng::with_seed(3);
            let edges =
                [0.0, 1.0, $float::MAX, $float::MIN_POSITIVE, $float::INFINITY, $float::NAN];
            let edges = edges.into_iter().flat_map(|edge| [edge, -edge]).map($float::to_bits);
            let mut bits: Vec<$bits> =
                edges.flat_map(|it| [it.wrapping_sub(1), it, it + 1]).collect();
            bits.extend((0..50_000).map(|_| random.$bits(..)));
            let floats: Vec<_> = bits.iter().map(|&bits| $float::from_bits(bits)).collect();
            assert!(round_trip(&floats).into_iter().map($float::to_bits).eq(bits));

            for pair in floats[..5000].windows(2) {
                let number = Number::$complex(pair[0], pair[1]);
                let read = Number::parser(number.kind()).unwrap()(&number.to_string());
                let Some(Number::$complex(re, im)) = read else { panic!("{number}") };
                assert_eq!([re, im].map($float::to_bits), [pair[0], pair[1]].map($float::to_bits));
            }
        }
    };
}
round_trips!(any_f32_comes_back_bit_for_bit, f32, u32, Complex32);
round_trips!(any_f64_comes_back_bit_for_bit, f64, u64, Complex64);

#[test]
fn any_text_comes_back_even_if_an_editor_trims_the_file() {
    let pieces =
        ["\n", "\r", " ", "\t", "|", "\"", "\\", "#", "end", "é", "\0", "\u{feff}", "\u{2028}"];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..5000 {
        let text: String =
            (0..random.usize(..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let trimmed: Vec<_> =
            write(&text.record()).lines().map(|it| it.trim_end().to_owned()).collect();
        assert_eq!(str::restore(&read(&trimmed.join("\n\n")).unwrap()), Some(text));
    }
}

#[test]
fn shapes_and_types_come_back() {
    let value = (vec![vec![], vec![1.5_f32; 9], vec![2.0]], [[i128::MIN]], 0.1, u64::MAX);
    assert_eq!(round_trip(&value), value);
    assert_eq!(<[f64; 2]>::restore(&[1.0; 3].record()), None);
    assert_eq!(f32::restore(&0.1_f64.record()), None);
    assert_eq!(u8::restore(&256.record()), None);

    let mut empty = Flat::new();
    empty.array(&[2, 0, 3], [0.0; 0]);
    let super::Record::Numbers(back) = read(&write(&super::Record::Numbers(empty))).unwrap() else {
        panic!()
    };
    assert_eq!(back.cursor().shape(), [2, 0, 3]);
}

const MATRIX: &str = "verdicts reference 1\nf64\n[\n  [1.0 -0.0]\n  [1e-7 NaN]\n]\nend\n";
const TEXT: &str = "verdicts reference 1\ntext\n| a\\b\n\"c\\r\"\n|\nend\n";

#[test]
fn format_1_is_frozen() {
    assert_eq!(write(&[[1.0, -0.0], [1e-7, f64::NAN]].record()), MATRIX);
    assert_eq!(write(&"a\\b\nc\r\n".record()), TEXT);
    let edited = "# why\n\nVerdicts  Reference 1 \nF64\n[[1 -0] # a row\n\t[+0.0000001 nan]]\nEND";
    assert_eq!(write(&read(edited).unwrap()), MATRIX);
}

#[test]
fn damage_is_reported_with_its_line() {
    for (from, to, line, problem) in [
        ("reference 1", "reference 2", 1, "it has format 2"),
        ("verdicts", "1.0", 1, "expected `verdicts reference 1`"),
        (MATRIX, "", 1, "it is empty"),
        ("\n", "\r", 1, "CR alone"),
        ("f64", "f16", 2, "a type such as `f64`"),
        ("1.0", "1,0", 4, "expected a number of type f64, found \"1,0\""),
        ("1e-7", "1e999", 5, "1e999"),
        ("  [1e-7", "<<<<<<< HEAD\n[1e-7", 5, "merge conflict"),
        ("NaN]", "NaN", 7, "a `]` is missing"),
        ("NaN]", "NaN]]", 6, "closes no list"),
        ("end\n", "end\n\n2.0\n", 9, "nothing after `end`"),
    ] {
        let damage = read(&MATRIX.replace(from, to)).err().expect(to);
        assert!(damage.line == line && damage.problem.contains(problem), "{damage:?}");
    }
    for file in [MATRIX, TEXT] {
        assert!((0..file.len() - 1).all(|length| read(&file[..length]).is_err()));
    }
}

#[test]
fn no_edit_makes_the_reader_panic() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..5000 {
        let file = [MATRIX, TEXT, "verdicts reference 1\ncomplex-f32\n[1e-3-NaN(7fc00001)i]\nend"];
        let mut file: Vec<char> = file[random.usize(..3)].chars().collect();
        for _ in 0..2 {
            let at = random.usize(20..file.len());
            file[at] = random.choice("[]é\n#|\"x3i+- ".chars().collect::<Vec<_>>()).unwrap();
        }
        if let Ok(record) = read(&String::from_iter(file)) {
            assert_eq!(write(&read(&write(&record)).unwrap()), write(&record));
        }
    }
}

#[test]
fn paths_are_frozen() {
    let target = Target {
        kind: TargetKind::Test,
        name: "fft".into(),
        ..Target { package: "app".into(), kind: TargetKind::Lib, name: "app".into() }
    };
    let path = |target, test, subtest, name| {
        place::of(target, test, subtest, name).to_str().unwrap().replace('\\', "/")
    };
    assert_eq!(path(&target, "m::f", None, "out.json"), "tests/data/test-fft/m/f/out.json.txt");
    assert_eq!(
        path(
            &Target { package: "app".into(), kind: TargetKind::Lib, name: "app".into() },
            "f",
            Some("a::b"),
            "A"
        ),
        "tests/data/lib/f/@a/@b/a+af63fc4c860222ec.txt"
    );
}

#[test]
fn no_names_collide_or_leave_the_folder_on_any_file_system() {
    let long = "n".repeat(300);
    let names = [
        "a",
        "A",
        "a/b",
        "a_b",
        "a\\b",
        "..",
        "../a",
        "/a",
        ".",
        "",
        "a.",
        "a ",
        "a.txt",
        "@a",
        "con",
        "NUL",
        "com1.x",
        "c:",
        "é",
        "e\u{301}",
        "\0",
        &long,
        &(long.clone() + "x"),
        &"m::".repeat(200),
    ];
    let named = |kind, name: &str| Target {
        kind,
        name: name.into(),
        ..Target { package: "lib".into(), kind: TargetKind::Lib, name: "lib".into() }
    };
    let mut paths = Vec::new();
    for name in names {
        for target in [
            Target { package: "lib".into(), kind: TargetKind::Lib, name: "lib".into() },
            named(TargetKind::Test, "lib"),
            named(TargetKind::Bin, "lib"),
        ] {
            paths.push(place::of(&target, "t", None, name));
            paths.push(place::of(&target, &format!("t::{name}"), None, "a"));
            paths.push(place::of(&target, "t", Some(name), "a"));
        }
    }
    let folded: HashSet<_> =
        paths.iter().map(|path| path.to_str().unwrap().to_lowercase()).collect();
    assert_eq!(folded.len(), paths.len());
    for path in paths {
        assert!(path.as_os_str().len() < 200 && path.starts_with("tests/data"), "{path:?}");
        assert!(path.ancestors().skip(1).all(|folder| !folded.contains(folder.to_str().unwrap())));
        for component in path.components() {
            let Component::Normal(part) = component else { panic!("{path:?}") };
            let part = part.to_str().unwrap();
            assert!(
                part.is_ascii() && !part.contains([':', '\\', ' ', '\0']) && !part.ends_with('.')
            );
            assert!(
                !["con", "nul", "com1", ""].contains(&part.split('.').next().unwrap()),
                "{part}"
            );
        }
    }
}
