//! When a campaign's next round starts.

use croner::{
    Cron,
    parser::{CronParser, Seconds, Year},
};
use jiff::Timestamp;
use jiff1::{ZonedDateTime, tz::TimeZone};

use crate::{
    api::{Block, BlockReason, EvalCampaign, Schedule},
    store::Rounds,
};

pub struct Timetable {
    cron: Cron,
    zone: TimeZone,
    /// Differs whenever the times may.
    text: String,
}

impl Timetable {
    pub fn of(campaign: &EvalCampaign) -> Result<Option<Self>, Block> {
        let timetable = campaign.spec.schedule.as_ref().map(Self::new).transpose();
        timetable.map_err(|problem| BlockReason::CampaignInvalid.because(problem))
    }

    fn new(Schedule { cron, time_zone }: &Schedule) -> Result<Self, String> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).build();
        let timetable = Self {
            cron: parser.parse(cron).map_err(|error| {
                format!("schedule.cron: cannot read {cron:?} ({error}); write five fields, such as \"0 2 * * *\"")
            })?,
            zone: TimeZone::get(time_zone).map_err(|_| {
                format!("schedule.timeZone: {time_zone:?} is not known; use an IANA name, such as Europe/Berlin")
            })?,
            text: format!("{cron} {time_zone}"),
        };
        match timetable.next_after(Timestamp::UNIX_EPOCH) {
            Some(_) => Ok(timetable),
            None => Err(format!("schedule.cron: {cron:?} names a day that never comes; choose another")),
        }
    }

    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        instant(&self.cron.find_next_occurrence(&self.zoned(time)?, false).ok()?)
    }

    fn latest_by(&self, time: Timestamp) -> Option<Timestamp> {
        instant(&self.cron.find_previous_occurrence(&self.zoned(time)?, true).ok()?)
    }

    fn zoned(&self, time: Timestamp) -> Option<ZonedDateTime> {
        Some(ZonedDateTime::new(jiff1::Timestamp::from_second(time.as_second()).ok()?, self.zone.clone()))
    }
}

fn instant(time: &ZonedDateTime) -> Option<Timestamp> {
    Timestamp::from_second(time.timestamp().as_second()).ok()
}

/// The rounds as of `now`. A time that comes while the campaign is `busy` is skipped, and however many were missed
/// while nobody looked, one round starts. A new or edited schedule counts from now.
pub fn advance(rounds: &Rounds, timetable: Option<&Timetable>, busy: bool, now: Timestamp) -> Rounds {
    let schedule = timetable.map(|timetable| timetable.text.clone());
    if schedule != rounds.schedule {
        return Rounds { schedule, settled_until: Some(now), ..rounds.clone() };
    }
    let due = timetable.and_then(|timetable| timetable.latest_by(now)).filter(|due| Some(*due) > rounds.settled_until);
    match due {
        None => rounds.clone(),
        Some(_) => Rounds { current: if busy { rounds.current } else { due }, schedule, settled_until: due },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timetable(cron: &str, time_zone: &str) -> Result<Timetable, String> {
        Timetable::new(&Schedule { cron: cron.into(), time_zone: time_zone.into() })
    }

    /// The current round after a look at each of these times, of which some find the campaign busy.
    fn rounds_after(cron: &str, looks: &[(&str, bool)]) -> Vec<String> {
        let (timetable, mut rounds) = (timetable(cron, "Europe/Berlin").unwrap(), Rounds::default());
        let look = |(now, busy): &(&str, bool)| {
            rounds = advance(&rounds, Some(&timetable), *busy, format!("2027-{now}Z").parse().unwrap());
            rounds.current.map_or("first".into(), |round| round.strftime("%m-%dT%H:%M").to_string())
        };
        looks.iter().map(look).collect()
    }

    #[test]
    fn a_new_schedule_owes_nothing_for_the_past_and_missed_times_make_one_round() {
        let looks = [("01-01T12:00", false), ("01-02T00:59", false), ("01-09T08:00", false), ("01-09T09:00", false)];
        assert_eq!(rounds_after("0 2 * * *", &looks), ["first", "first", "01-09T01:00", "01-09T01:00"]);
    }

    #[test]
    fn a_time_that_comes_during_a_round_is_skipped_for_good() {
        let looks = [("01-01T12:00", true), ("01-02T01:00", true), ("01-02T03:00", false), ("01-03T01:00", false)];
        assert_eq!(rounds_after("0 2 * * *", &looks), ["first", "first", "first", "01-03T01:00"]);
    }

    #[test]
    fn a_night_on_which_the_clocks_change_has_one_round() {
        for (eve, night) in [("03-27", "03-28"), ("10-30", "10-31")] {
            let mut times = vec![format!("{eve}T12:00")];
            times.extend(["00:10", "00:40", "01:10", "01:40", "02:40"].map(|time| format!("{night}T{time}")));
            let looks: Vec<_> = times.iter().map(|time| (time.as_str(), false)).collect();
            let mut rounds = rounds_after("30 2 * * *", &looks);
            rounds.dedup();
            assert_eq!(rounds.len(), 2, "{rounds:?}");
        }
    }

    #[test]
    fn a_schedule_that_cannot_be_kept_is_refused() {
        for (cron, zone, phrase) in [
            ("* * * * * *", "UTC", "five fields"),
            ("0 0 30 2 *", "UTC", "never comes"),
            ("@daily", "Mars/Olympus", "IANA"),
        ] {
            assert!(timetable(cron, zone).err().unwrap().contains(phrase), "{cron}");
        }
    }
}
