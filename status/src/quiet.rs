use std::str::FromStr;

use jiff::civil::Time;
use jiff::{Timestamp, tz::TimeZone};

const SEPARATORS: [&str; 6] = ["-", "–", "—", "..", "to", "until"];
const TIME_FORMATS: [&str; 9] =
    ["%H:%M", "%H.%M", "%Hh%M", "%Hh", "%H", "%H%M", "%I%P", "%I:%M%P", "%I.%M%P"];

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
        parse_span(text).ok_or_else(|| {
            let examples = r#""22:00-07:00" or "10pm-7am""#;
            format!("`{text}` is not two different times of day, like {examples}")
        })
    }
}

/// One end of a span, as it was written.
struct WrittenTime {
    time: Time,
    /// It is a bare hour such as `10`, which may mean the morning or the evening.
    is_ambiguous: bool,
    /// It can only be from a 24-hour clock, as `22` and `07` are.
    is_24_hour: bool,
}

fn parse_span(text: &str) -> Option<QuietHours> {
    let text = text.to_lowercase().replace(char::is_whitespace, "");
    let (start, end) = SEPARATORS.iter().find_map(|separator| text.split_once(separator))?;
    let start = parse_time(start)?;
    let end = parse_time(end)?;
    // Read on a 24-hour clock, `10-7` would silence most of the day.
    let is_ambiguous = start.is_ambiguous || end.is_ambiguous;
    if is_ambiguous && !start.is_24_hour && !end.is_24_hour {
        return None;
    }
    (start.time != end.time).then_some(QuietHours { start: start.time, end: end.time })
}

fn parse_time(written: &str) -> Option<WrittenTime> {
    let text = match written {
        "midnight" | "24" | "24h" | "24:00" => "00:00".to_owned(),
        "noon" => "12:00".to_owned(),
        _ => written.replace(".m.", "m"),
    };
    let time = TIME_FORMATS.iter().find_map(|format| Time::strptime(format, &text).ok())?;
    let is_twelve_hour = written.contains(|c: char| c.is_alphabetic() && c != 'h');
    let is_24_hour = !is_twelve_hour && (text.starts_with('0') || time.hour() > 12);
    let is_bare = written.chars().all(|c| c.is_ascii_digit());
    Some(WrittenTime { time, is_ambiguous: is_bare && !is_24_hour, is_24_hour })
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
    fn the_usual_spellings_are_understood() {
        for (plain, spellings) in [
            ("22:00-07:00", &["10pm-7am", "10 PM to 7 AM", "10 p.m. – 7 a.m.", "22-7"][..]),
            ("22:00-07:00", &["22h-7h", "2200-0700", "22.00..07.00", "10pm-07:00"]),
            ("22:30-06:15", &["10:30pm-6:15am", "10.30pm until 6.15am", "22h30-6h15"]),
            ("00:00-12:00", &["12am-12pm", "midnight to noon", "24:00-12:00", "0-12"]),
        ] {
            let expected: QuietHours = plain.parse().unwrap();
            for spelling in spellings {
                assert_eq!(spelling.parse(), Ok(expected), "{spelling}");
            }
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let ambiguous = ["10-7", "10-7am", "9-11pm"];
        let wrong = ["", "22:00", "13pm-7am", "25:00-07:00", "07:00-07:00", "7am-07:00"];
        for text in ambiguous.iter().chain(&wrong) {
            assert!(text.parse::<QuietHours>().is_err(), "{text}");
        }
    }
}
