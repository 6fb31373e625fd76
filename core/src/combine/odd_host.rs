//! The host that differs from its peers: another driver, another glibc, fewer NVLinks.

use std::collections::BTreeMap;

use crate::facts::fleet::OddHost;
use crate::facts::gpu::{Driver, NvLinks};
use crate::facts::loader::Glibc;
use crate::facts::{Fact, Facts};

/// At least this many hosts must agree for each one that differs. Any more variety is a mixed fleet.
const PEERS_FOR_EACH_ODD: usize = 2;
const PEERS_FOR_EACH_FURTHER_ODD: usize = 9;

type LinksOfGpus = BTreeMap<Option<u32>, u32>;
type ByHost<'a, T> = BTreeMap<&'a str, (T, &'a Fact)>;

pub(super) fn odd_hosts(facts: &Facts) -> Vec<Fact> {
    // A log may span an upgrade, so a host's last word counts.
    let drivers = by_host(facts.of::<Driver>().map(|(driver, fact)| (driver.version, fact))).collect();
    let glibcs = by_host(facts.of::<Glibc>().map(|(glibc, fact)| (glibc.version, fact))).collect();
    let mut odd = [odd_ones("driver", &drivers), odd_ones("glibc", &glibcs)].concat();

    // Link counts compare only within one model of GPU.
    let mut of_model: BTreeMap<Option<String>, ByHost<LinksOfGpus>> = BTreeMap::new();
    for (host, (links, fact)) in by_host(facts.of::<NvLinks>()) {
        let of_host = of_model.entry(links.name).or_default().entry(host).or_insert((BTreeMap::new(), fact));
        if of_host.0.values().all(|&up| links.up < up) {
            of_host.1 = fact;
        }
        of_host.0.insert(links.index, links.up);
    }
    for hosts in of_model.values() {
        let totals = hosts
            .iter()
            .map(|(&host, (gpus, fact))| (host, (gpus.values().map(|&up| u64::from(up)).sum::<u64>(), *fact)));
        odd.extend(odd_ones("links", &totals.collect()));
    }
    odd
}

fn by_host<'a, T>(values: impl Iterator<Item = (T, &'a Fact)>) -> impl Iterator<Item = (&'a str, (T, &'a Fact))> {
    values.filter_map(|(value, fact)| Some((fact.place.origin.host.as_deref()?, (value, fact))))
}

fn odd_ones<T: Ord + ToString>(what: &str, hosts: &ByHost<T>) -> Vec<Fact> {
    let mut by_value: BTreeMap<&T, Vec<&Fact>> = BTreeMap::new();
    hosts.values().for_each(|(value, fact)| by_value.entry(value).or_default().push(fact));
    let Some((&usual, peers)) = by_value.iter().max_by_key(|(_, hosts)| hosts.len()) else { return Vec::new() };
    let odd = hosts.len() - peers.len();
    if odd == 0 || peers.len() < PEERS_FOR_EACH_ODD + (odd - 1) * PEERS_FOR_EACH_FURTHER_ODD {
        return Vec::new();
    }
    let peer = peers.iter().map(|fact| &fact.place).min_by_key(|place| place.position());
    let describe = |(value, fact): &(T, &Fact)| {
        let odd = OddHost {
            what: what.into(),
            value: value.to_string(),
            usual: usual.to_string(),
            peers: peers.len() as u64,
        };
        Fact { support: peer.cloned().into_iter().collect(), ..Fact::new(odd, fact.place.clone()) }
    };
    hosts.values().filter(|(value, _)| value != usual).map(describe).collect()
}
