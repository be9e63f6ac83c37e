//! One number of any supported type, and its exact spelling.

use std::fmt;

#[derive(Clone, Copy, Debug)]
pub enum Number {
    F32(f32),
    F64(f64),
    Complex32(f32, f32),
    Complex64(f64, f64),
    Integer(i128),
}

pub type Parser = fn(&str) -> Option<Number>;

impl Number {
    /// The name of its type in a reference file.
    pub fn kind(&self) -> &'static str {
        match self {
            Number::F32(_) => "f32",
            Number::F64(_) => "f64",
            Number::Complex32(..) => "complex-f32",
            Number::Complex64(..) => "complex-f64",
            Number::Integer(_) => "integer",
        }
    }

    /// What reads the numbers of this [`kind`](Self::kind).
    pub fn parser(kind: &str) -> Option<Parser> {
        Some(match kind {
            "f32" => |text| Some(Number::F32(f32::read(text)?)),
            "f64" => |text| Some(Number::F64(f64::read(text)?)),
            "complex-f32" => |text| read_complex(text).map(|(re, im)| Number::Complex32(re, im)),
            "complex-f64" => |text| read_complex(text).map(|(re, im)| Number::Complex64(re, im)),
            "integer" => |text| text.parse().ok().map(Number::Integer),
            _ => return None,
        })
    }

    /// The real and imaginary parts.
    pub fn parts(self) -> (f64, f64) {
        match self {
            Number::F32(re) => (re as f64, 0.0),
            Number::F64(re) => (re, 0.0),
            Number::Complex32(re, im) => (re as f64, im as f64),
            Number::Complex64(re, im) => (re, im),
            Number::Integer(re) => (re as f64, 0.0),
        }
    }

    pub fn is_single_precision(self) -> bool {
        matches!(self, Number::F32(_) | Number::Complex32(..))
    }

    /// The same value in double precision.
    pub fn widened(self) -> Self {
        match self {
            Number::F32(re) => Number::F64(re.into()),
            Number::Complex32(re, im) => Number::Complex64(re.into(), im.into()),
            other => other,
        }
    }
}

/// The shortest text that reads back as the same bits.
impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Number::F32(re) => re.write(out),
            Number::F64(re) => re.write(out),
            Number::Complex32(re, im) => write_complex(re, im, out),
            Number::Complex64(re, im) => write_complex(re, im, out),
            Number::Integer(re) => fmt::Display::fmt(&re, out),
        }
    }
}

trait Float: Copy {
    fn write(self, out: &mut fmt::Formatter<'_>) -> fmt::Result;
    fn read(text: &str) -> Option<Self>;
    fn has_minus(self) -> bool;
}

macro_rules! float {
    ($($float:ident as $bits:ident),*) => {$(
        impl Float for $float {
            fn write(self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                if !self.is_nan() {
                    return fmt::Debug::fmt(&self, out);
                }
                out.write_str(if self.has_minus() { "-NaN" } else { "NaN" })?;
                match self.abs().to_bits() {
                    bits if bits == $float::NAN.to_bits() => Ok(()),
                    bits => write!(out, "({bits:x})"),
                }
            }

            fn read(text: &str) -> Option<Self> {
                if let Ok(value) = <$float as std::str::FromStr>::from_str(text) {
                    // Digits that overflow are a mistake, and not a way to spell infinity.
                    let is_sound = value.is_finite() || !text.contains(|it: char| it.is_ascii_digit());
                    return is_sound.then_some(value);
                }
                let (nan, bits) = text.strip_suffix(')')?.split_once('(')?;
                let sign: $float = nan.parse().ok()?;
                let value = $float::from_bits($bits::from_str_radix(bits, 16).ok()?);
                (sign.is_nan() && value.is_nan()).then(|| value.copysign(sign))
            }

            fn has_minus(self) -> bool {
                self.is_sign_negative()
            }
        }
    )*};
}
float!(f32 as u32, f64 as u64);

fn write_complex<F: Float>(re: F, im: F, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    re.write(out)?;
    if !im.has_minus() {
        out.write_str("+")?;
    }
    im.write(out)?;
    out.write_str("i")
}

fn read_complex<F: Float>(text: &str) -> Option<(F, F)> {
    let [bytes @ .., b'i' | b'I'] = text.as_bytes() else { return None };
    let mut head = bytes;
    // The last sign that is not an exponent's.
    while !matches!(head, [.., before, b'+' | b'-'] if !matches!(before, b'e' | b'E')) {
        let [shorter @ .., _] = head else { return None };
        head = shorter;
    }
    let (re, im) = text.split_at(bytes.len()).0.split_at(head.len() - 1);
    Some((F::read(re)?, F::read(im)?))
}
