use std::str::FromStr;

use jiff::civil::Time;
use jiff::{Timestamp, tz::TimeZone};

/// A daily span of the local clock, such as `22:00-07:00`, in which nothing asks for attention.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QuietHours {
    start: Time,
    end: Time,
}

impl QuietHours {
    pub fn contain(self, moment: Timestamp, zone: &TimeZone) -> bool {
        let time = zone.to_datetime(moment).time();
        if self.start < self.end {
            (self.start..self.end).contains(&time)
        } else {
            !(self.end..self.start).contains(&time)
        }
    }
}

impl FromStr for QuietHours {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = |text: &str| match text.trim() {
            "24:00" => Some(Time::midnight()),
            text => Time::strptime("%H:%M", text).ok(),
        };
        match text.split_once(['-', '–']).map(|(start, end)| (time(start), time(end))) {
            Some((Some(start), Some(end))) if start != end => Ok(QuietHours { start, end }),
            _ => Err(format!("`{text}` is not two different times of day, like \"22:00-07:00\"")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quiet(hours: &str, time: &str) -> bool {
        let moment = format!("2027-01-02T{time}Z").parse().unwrap();
        hours.parse::<QuietHours>().unwrap().contain(moment, &TimeZone::UTC)
    }

    #[test]
    fn a_span_includes_its_start_and_not_its_end() {
        for (time, expected) in
            [("21:59", false), ("22:00", true), ("00:00", true), ("06:59", true), ("07:00", false)]
        {
            assert_eq!(quiet("22:00-07:00", time), expected, "{time}");
            assert_eq!(quiet("7:00 – 22:00", time), !expected, "{time}");
        }
    }

    #[test]
    fn they_follow_the_wall_clock_through_its_changes() {
        let (hours, zone) = (
            "22:00-02:30".parse::<QuietHours>().unwrap(),
            TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(),
        );
        // In spring 02:30 never comes, and in autumn it comes twice.
        for (moment, expected) in [
            ("03-28T00:59", true),
            ("03-28T01:00", false),
            ("10-31T00:45", false),
            ("10-31T01:15", true),
            ("10-31T01:30", false),
        ] {
            assert_eq!(
                hours.contain(format!("2027-{moment}Z").parse().unwrap(), &zone),
                expected,
                "{moment}"
            );
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "22:00", "22-7", "25:00-07:00", "07:00-07:00"] {
            assert!(text.parse::<QuietHours>().is_err(), "{text}");
        }
    }
}
