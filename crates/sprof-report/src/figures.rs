//! Numbers as people read them.

pub fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { (part as f64 * 100.0 / whole as f64).min(100.0) }
}

/// One decimal, without rounding something to nothing or to everything.
pub fn share(percent: f64) -> String {
    match percent {
        _ if 0.0 < percent && percent < 0.05 => "<0.1%".to_owned(),
        _ if (99.9..100.0).contains(&percent) => "99.9%".to_owned(),
        _ => format!("{percent:.1}%"),
    }
}

pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// As in "1 report" and "1,200 reports".
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nothing_and_everything_print_as_such() {
        let shares = [0.0, 0.01, 0.05, 83.94, 99.99, 100.0].map(share);
        assert_eq!(shares, ["0.0%", "<0.1%", "0.1%", "83.9%", "99.9%", "100.0%"]);
    }

    #[test]
    fn digits_are_grouped_by_three() {
        assert_eq!([0, 999, 1_002_030].map(grouped), ["0", "999", "1,002,030"]);
    }
}
