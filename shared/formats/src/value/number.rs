//! Numbers, which never pass through a float unless they are declared as one.

use sluss_spec::DataType;

const MAX_DIGITS: u32 = DataType::MAX_PRECISION as u32;
/// As many digits as always fit in 64 bits.
pub const SHORT_DIGITS: u32 = 18;
const MINUS_SIGN: &[u8] = "−".as_bytes();
/// What may stand between thousands, beside the mark that is not the decimal one.
const GROUP_SEPARATORS: [&str; 5] = [" ", "\u{a0}", "\u{202f}", "'", "’"];

/// The decimal separator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Mark {
    Point = b'.',
    Comma = b',',
}

impl Mark {
    fn other(self) -> u8 {
        match self {
            Self::Point => b',',
            Self::Comma => b'.',
        }
    }
}

/// `digits × 10^-scale`, and how it was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Number {
    negative: bool,
    digits: u128,
    scale: i32,
    pub has_fraction: bool,
    pub is_grouped: bool,
    /// `+46…` may be a phone number, and `12E3` a product code.
    pub may_be_a_code: bool,
}

impl Number {
    /// Reads any number of up to 38 digits without a leading zero.
    pub fn read(text: &[u8], mark: Mark) -> Option<Self> {
        let mut number = Self::default();
        let mut rest = text;
        if let Some(after) = rest
            .strip_prefix(b"-")
            .or_else(|| rest.strip_prefix(MINUS_SIGN))
        {
            (number.negative, rest) = (true, after);
        } else if let Some(after) = rest.strip_prefix(b"+") {
            (number.may_be_a_code, rest) = (true, after);
        }

        let starts_with_zero = rest.starts_with(b"0");
        let whole = number.push_digits(&mut rest)?;
        if starts_with_zero && whole > 1 {
            return None;
        }
        if (1..=3).contains(&whole)
            && !starts_with_zero
            && let Some(separator) = group_separator(rest, mark)
        {
            number.is_grouped = true;
            while let Some(after) = rest.strip_prefix(separator) {
                rest = after;
                (number.push_digits(&mut rest)? == 3).then_some(())?;
            }
        }
        if let Some(after) = rest.strip_prefix(&[mark as u8]) {
            rest = after;
            number.has_fraction = true;
            number.scale = number
                .push_digits(&mut rest)
                .filter(|count| *count > 0)?
                .try_into()
                .ok()?;
        } else if whole == 0 {
            return None;
        }
        match rest {
            [] => {}
            [b'e' | b'E', exponent @ ..] => {
                let signed = matches!(exponent, [b'+' | b'-', ..]);
                number.may_be_a_code |= !signed && !number.has_fraction;
                let exponent: i16 = str::from_utf8(exponent).ok()?.parse().ok()?;
                number.scale = number.scale.checked_sub(exponent.into())?;
            }
            _ => return None,
        }
        Some(number)
    }

    /// Returns how many it took, or `None` past 38 significant ones.
    fn push_digits(&mut self, rest: &mut &[u8]) -> Option<usize> {
        let count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, after) = rest.split_at(count);
        for digit in digits {
            if self.digits >= 10u128.pow(MAX_DIGITS - 1) {
                return None;
            }
            self.digits = self.digits * 10 + u128::from(digit - b'0');
        }
        *rest = after;
        Some(count)
    }

    /// The digits after the mark, as written.
    pub fn scale(&self) -> u32 {
        self.scale.max(0).cast_unsigned()
    }

    pub fn whole_digits(&self) -> u32 {
        let whole = |log: u32| (i64::from(log) + 1 - i64::from(self.scale)).max(0) as u32;
        self.digits.checked_ilog10().map_or(0, whole)
    }

    /// Whether what stands on each side of the mark could be a number of its own, from 1 up.
    pub fn may_be_a_pair(&self) -> bool {
        let Some(unit) = 10u128.checked_pow(self.scale()) else {
            return false;
        };
        !self.negative && !self.is_grouped && self.digits >= unit && self.digits % unit >= unit / 10
    }

    /// The number times `10^scale`, if that is whole and has at most `precision` digits.
    pub fn scaled(&self, precision: u8, scale: u8) -> Option<i128> {
        if self.digits == 0 {
            return Some(0);
        }
        let shift = i32::from(scale).checked_sub(self.scale)?;
        let factor = 10u128.checked_pow(shift.unsigned_abs())?;
        let scaled = if shift >= 0 {
            self.digits.checked_mul(factor)?
        } else {
            self.digits
                .is_multiple_of(factor)
                .then(|| self.digits / factor)?
        };
        let magnitude = (scaled < 10u128.pow(precision.into())).then_some(scaled.cast_signed())?;
        Some(if self.negative { -magnitude } else { magnitude })
    }

    pub fn to_integer(self) -> Option<i64> {
        self.scaled(DataType::MAX_PRECISION, 0)?.try_into().ok()
    }

    /// The nearest float, if it gives these digits back.
    pub fn to_float(mut self) -> Option<f64> {
        while self.digits > 0 && self.digits.is_multiple_of(10) {
            self.digits /= 10;
            self.scale -= 1;
        }
        let float: f64 = format!("{}e{}", self.digits, -self.scale).parse().ok()?;
        let decimals = self.digits.checked_ilog10().unwrap_or(0) as usize;
        let gives_back = |written: String| {
            Self::read(written.as_bytes(), Mark::Point).is_some_and(|back| {
                back.digits == self.digits && (back.scale == self.scale || self.digits == 0)
            })
        };
        let exact = gives_back(format!("{float:e}")) || gives_back(format!("{float:.decimals$e}"));
        exact.then_some(if self.negative { -float } else { float })
    }
}

fn group_separator(rest: &[u8], mark: Mark) -> Option<&[u8]> {
    if *rest.first()? == mark.other() {
        return Some(&rest[..1]);
    }
    GROUP_SEPARATORS
        .iter()
        .map(|text| text.as_bytes())
        .find(|text| rest.starts_with(text))
}

/// The quick way for the usual spelling: up to 18 digits, with at most `whole_digits` before the
/// mark and `scale` after it. Returns the number times `10^scale`.
#[inline(always)]
pub fn read_plain(text: &[u8], mark: Mark, whole_digits: u32, scale: u32) -> Option<i128> {
    let (negative, text) = match text {
        [b'-', rest @ ..] => (true, rest),
        _ => (false, text),
    };
    if text.len() > SHORT_DIGITS as usize {
        return None;
    }
    let mut digits = 0i64;
    let mut whole = text.len();
    for (index, &byte) in text.iter().enumerate() {
        let digit = byte.wrapping_sub(b'0');
        if digit < 10 {
            digits = digits * 10 + i64::from(digit);
        } else if byte == mark as u8 && whole == text.len() && index + 1 < text.len() {
            whole = index;
        } else {
            return None;
        }
    }
    let fraction = text.len().saturating_sub(whole + 1) as u32;
    let zeros = usize::from(*text.first()? == b'0');
    if whole == 0 || (zeros == 1 && whole > 1) || whole - zeros > whole_digits as usize {
        return None;
    }
    let signed = i128::from(if negative { -digits } else { digits });
    Some(signed * POWERS_OF_TEN[scale.checked_sub(fraction)? as usize])
}

const POWERS_OF_TEN: [i128; MAX_DIGITS as usize + 1] = {
    let mut powers = [1; MAX_DIGITS as usize + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cents(text: &str, mark: Mark) -> Option<i128> {
        Number::read(text.as_bytes(), mark)?.scaled(20, 2)
    }

    #[test]
    fn every_spelling_of_a_number_gives_its_exact_value() {
        for text in [
            "1234.5",
            "1,234.50",
            "1 234.500",
            "1'234.5",
            "1.2345e3",
            "+1234.5",
        ] {
            assert_eq!(cents(text, Mark::Point), Some(123_450), "{text}");
        }
        for text in ["-1234,5", "-1.234,50", "−1\u{a0}234,5"] {
            assert_eq!(cents(text, Mark::Comma), Some(-123_450), "{text}");
        }
        assert_eq!(
            cents("12345678901234567.89", Mark::Point),
            Some(1_234_567_890_123_456_789)
        );
    }

    #[test]
    fn nothing_is_rounded_or_dropped() {
        for text in [
            "2.675", "00731", "12,5", "1,23.4", "1e19", "5.", "-", "", "1e", "0x10",
        ] {
            assert_eq!(cents(text, Mark::Point), None, "{text}");
        }
    }

    #[test]
    fn a_float_must_give_its_digits_back() {
        let float = |text: &str| Number::read(text.as_bytes(), Mark::Point)?.to_float();
        assert_eq!(float("0.1"), Some(0.1));
        assert_eq!(float("0.10000000000000001"), Some(0.1));
        assert_eq!(float("-2.50e300"), Some(-2.5e300));
        assert_eq!(float("0.000"), Some(0.0));
        for text in ["9007199254740993", "1e400", "1e-400"] {
            assert_eq!(float(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn the_quick_way_agrees_with_the_full_one(text in "-?[0-9]{0,7}[.,]?[0-9]{0,4}") {
            if let Some(quick) = read_plain(text.as_bytes(), Mark::Point, 5, 3) {
                let full = Number::read(text.as_bytes(), Mark::Point).and_then(|n| n.scaled(8, 3));
                prop_assert_eq!(Some(quick), full);
            }
        }
    }
}
