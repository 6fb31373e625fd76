//! Orders what happened, where the input gives times.

use std::collections::BTreeSet;

use super::explain::RootCause;
use super::hits::Hit;
use crate::report::{Event, Finding};
use crate::text::elapsed;

/// Empty unless there are several events whose clocks can be compared.
pub(super) fn timeline(described: &[(&RootCause, Finding)]) -> Vec<Event> {
    let mut firsts: Vec<(&Hit, Event)> = Vec::new();
    for (root_cause, finding) in described {
        let symptoms = root_cause
            .symptoms
            .iter()
            .zip(&finding.explains)
            .map(|((_, hits), symptom)| (hits, &symptom.id, &symptom.title));
        for (hits, id, title) in [(&root_cause.hits, &finding.id, &finding.title)].into_iter().chain(symptoms) {
            let mut hosts = BTreeSet::new();
            for hit in hits {
                let place = hit.place();
                let Some(time) = place.origin.time().filter(|_| hosts.insert(&place.origin.host)) else { continue };
                let (host, source) = (place.origin.host.clone(), hit.scope.context.sources[place.source].clone());
                let root = *id == finding.id;
                firsts.push((
                    hit,
                    Event {
                        id: id.clone(),
                        title: title.clone(),
                        root,
                        host,
                        time,
                        seconds: 0,
                        source,
                        line: place.quote.line,
                    },
                ));
            }
        }
    }
    let Some(reference) = firsts.first().map(|(hit, _)| &hit.place().origin) else { return Vec::new() };
    let placed = |(hit, event): (&Hit, Event)| {
        Some(Event { seconds: elapsed(reference, &hit.place().origin)?.seconds, ..event })
    };
    let mut events: Vec<Event> = firsts.into_iter().filter_map(placed).collect();
    events.sort_by_key(|event| event.seconds);
    events.truncate(if events.len() > 1 { Event::MAX_IN_TIMELINE } else { 0 });
    let start = events.first().map_or(0, |first| first.seconds);
    events.iter_mut().for_each(|event| event.seconds -= start);
    events
}
