//! A cell's number as Excel shows it in full, with no float in between.
//!
//! Excel keeps 15 digits, and saves up to 17: `4.1` is saved as `4.0999999999999996`.

use std::io::Write;
use std::iter::repeat_n;

use sluss_spec::DataType;

const SHOWN_DIGITS: usize = 15;
/// With more digits than this a number was not saved from a float, so they are all meant.
const FLOAT_DIGITS: usize = 17;
const MOST_DIGITS: usize = DataType::MAX_PRECISION as usize;

/// Appends the number in plain digits. What is no number, or too long for them, stays as it is.
#[inline(always)]
pub fn write(saved: &str, out: &mut Vec<u8>) {
    let is_whole = !saved.starts_with('0') && saved.bytes().all(|byte| byte.is_ascii_digit());
    match (!is_whole).then(|| Digits::read(saved)).flatten() {
        Some(digits) => digits.write(out),
        None => out.extend_from_slice(saved.as_bytes()),
    }
}

/// `0.digits × 10^point`
struct Digits {
    is_negative: bool,
    digits: [u8; MOST_DIGITS],
    count: usize,
    point: isize,
}

impl Digits {
    fn read(saved: &str) -> Option<Self> {
        let unsigned = saved.strip_prefix(['-', '+']).unwrap_or(saved);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut number = Self {
            is_negative: saved.starts_with('-'),
            digits: [0; MOST_DIGITS],
            count: 0,
            point: whole.len().cast_signed() + isize::from(exponent.parse::<i16>().ok()?),
        };
        for digit in whole.bytes().chain(fraction.bytes()) {
            match digit {
                b'0' if number.count == 0 => number.point -= 1,
                b'0'..=b'9' => {
                    *number.digits.get_mut(number.count)? = digit;
                    number.count += 1;
                }
                _ => return None,
            }
        }
        // A whole number that is written out may be an id, from a program other than Excel.
        let is_written_out = mantissa == unsigned && fraction.bytes().all(|digit| digit == b'0');
        if !is_written_out && (SHOWN_DIGITS + 1..=FLOAT_DIGITS).contains(&number.count) {
            number.round();
        }
        number.drop_last(b'0');
        (whole.len() + fraction.len() > 0).then_some(number)
    }

    fn round(&mut self) {
        self.count = SHOWN_DIGITS;
        if self.digits[SHOWN_DIGITS] >= b'5' {
            self.drop_last(b'9');
            match self.count {
                0 => (self.digits[0], self.count, self.point) = (b'1', 1, self.point + 1),
                count => self.digits[count - 1] += 1,
            }
        }
    }

    fn drop_last(&mut self, digit: u8) {
        while self.digits[..self.count].ends_with(&[digit]) {
            self.count -= 1;
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        let (digits, places) = (&self.digits[..self.count], self.point.unsigned_abs());
        if digits.is_empty() {
            return out.push(b'0');
        }
        if self.is_negative {
            out.push(b'-');
        }
        if places > MOST_DIGITS {
            write_with_point(digits, 1, out);
            write!(out, "E{:+}", self.point - 1).ok();
        } else if self.point > 0 {
            write_with_point(digits, places, out);
        } else {
            out.extend_from_slice(b"0.");
            out.extend(repeat_n(b'0', places));
            out.extend_from_slice(digits);
        }
    }
}

fn write_with_point(digits: &[u8], places: usize, out: &mut Vec<u8>) {
    let (whole, fraction) = digits.split_at(places.min(digits.len()));
    out.extend_from_slice(whole);
    out.extend(repeat_n(b'0', places - whole.len()));
    if !fraction.is_empty() {
        out.push(b'.');
        out.extend_from_slice(fraction);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(saved: &str) -> String {
        let mut out = Vec::new();
        write(saved, &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_floats_noise_goes_and_every_other_digit_stays() {
        for (saved, expected) in [
            ("4.0999999999999996", "4.1"),
            ("0.30000000000000004", "0.3"),
            ("-0.99999999999999989", "-1"),
            ("7.0000000000000007E-2", "0.07"),
            ("1.2345678901234501E+18", "1234567890123450000"),
            ("1.0000000000000001E+300", "1E+300"),
            ("5.0", "5"),
            ("-0", "0"),
            ("-9007199254740993", "-9007199254740993"),
            ("12345678901234567.89", "12345678901234567.89"),
            ("NaN", "NaN"),
            ("-", "-"),
        ] {
            assert_eq!(shown(saved), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn a_typed_number_comes_back_from_its_float(typed in "-?([1-9][0-9]{0,7}|0)\\.[0-9]{0,6}[1-9]") {
            let float: f64 = typed.parse().unwrap();
            prop_assert_eq!(&shown(&format!("{float:.16E}")), &typed);
            prop_assert_eq!(&shown(&float.to_string()), &typed);
        }
    }
}
