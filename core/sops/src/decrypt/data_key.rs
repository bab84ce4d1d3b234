//! Recovers the key that a file's values are encrypted with. The file holds it once for each recipient.

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_values::{Reason, secret::Miss};
use serde_json::Value as Json;

use super::{age, identities::Identities, shamir};
use crate::{KeyVariables, kms};

type Outcome<T> = Result<T, (Reason, String)>;

const OTHER_KINDS: [&str; 5] = ["pgp", "gcp_kms", "azure_kv", "hc_vault", "hckms"];
const NO_CLIENT: &str = "this program does not hold the AWS client: in Go call EnableSopsKMS, and in Rust build with \
                         the Cargo feature 'aws'";

/// Nothing vouches for the file yet, and each request may take seconds.
const MOST_KMS_REQUESTS: usize = 10;

/// What the groups of one file share.
struct Search<'a> {
    identities: Identities<'a>,
    variables: &'a KeyVariables,
    kms_requests: usize,
}

pub fn recover(metadata: &Json, variables: &KeyVariables) -> Outcome<[u8; 32]> {
    let mut search = Search { identities: Identities::new(variables), variables, kms_requests: 0 };
    let groups = items(&metadata["key_groups"]);
    let key = match groups[..] {
        [] => open_group(metadata, &mut search)?,
        [only] => open_group(only, &mut search)?,
        _ => {
            let threshold = text(&metadata["shamir_threshold"]).parse().ok().filter(|count| *count > 1);
            combine(&groups, threshold.unwrap_or(groups.len()), &mut search)?
        }
    };
    key.try_into().map_err(|_| (Reason::ParseError, "its data key is damaged".into()))
}

/// Each group holds one share of the key.
fn combine(groups: &[&Json], needed: usize, search: &mut Search) -> Outcome<Vec<u8>> {
    let (mut shares, mut failures) = (Vec::new(), Vec::new());
    for group in groups.iter().take(shamir::MOST_SHARES) {
        match open_group(group, search) {
            Ok(share) => shares.push(share),
            Err(failure) => failures.push(failure),
        }
        if shares.len() == needed {
            return Ok(shamir::combine(&shares).unwrap_or_default());
        }
    }
    failures
        .insert(0, (Reason::ParseError, format!("it needs {needed} of its key groups, and {} opened", shares.len())));
    Err(joined(failures))
}

/// age comes first, as in SOPS, so AWS is not asked while a key on this machine will do.
fn open_group(group: &Json, search: &mut Search) -> Outcome<Vec<u8>> {
    let (mut failures, mut recipients) = (Vec::new(), Vec::new());
    for entry in items(&group["age"]) {
        let recipient = text(&entry["recipient"]);
        let Some(message) = age::Message::parse(&text(&entry["enc"])) else {
            failures.push((Reason::ParseError, format!("the data key for {recipient} is damaged")));
            continue;
        };
        match search.identities.open(&message, &recipient) {
            Some(key) => return Ok(key),
            None => recipients.push(recipient),
        }
    }
    if !recipients.is_empty() {
        let message =
            format!("no age key here opens it; it is for {}; {}", recipients.join(", "), search.identities.report());
        failures.push((Reason::SecretPermissionDenied, message));
    }
    for entry in items(&group["kms"]) {
        if search.kms_requests == MOST_KMS_REQUESTS {
            let message = format!("no more than {MOST_KMS_REQUESTS} of a file's AWS KMS keys are tried");
            failures.insert(0, (Reason::ParseError, message));
            break;
        }
        search.kms_requests += 1;
        match ask_kms(entry, search.variables).map_err(Miss::into_parts) {
            Ok(key) => return Ok(key),
            Err((reason, why)) => failures.push((reason, format!("AWS KMS key {}: {why}", text(&entry["arn"])))),
        }
    }
    for kind in OTHER_KINDS.iter().filter(|kind| !items(&group[kind]).is_empty()) {
        failures.push((Reason::ParseError, format!("its {kind} keys are not supported, only age and AWS KMS")));
    }
    if failures.is_empty() {
        failures.push((Reason::ParseError, "it names no key".into()));
    }
    Err(joined(failures))
}

fn ask_kms(entry: &Json, variables: &KeyVariables) -> Result<Vec<u8>, Miss> {
    let client = kms::CLIENT.get().ok_or_else(|| Miss::Failed(Reason::ParseError, NO_CLIENT.into()))?;
    let optional = |name: &str| Some(text(&entry[name])).filter(|text| !text.is_empty());
    let context = entry["context"].as_object().into_iter().flatten().map(|(name, value)| (name.clone(), text(value)));
    let damaged = |_| Miss::Failed(Reason::ParseError, "the data key is damaged".into());
    let request = kms::Request {
        arn: text(&entry["arn"]),
        role: optional("role"),
        profile: optional("aws_profile"),
        context: context.collect(),
        ciphertext: BASE64_STANDARD.decode(text(&entry["enc"])).map_err(damaged)?,
    };
    client(request, variables.as_environment())
}

/// An outage gives its reason to the whole, since the file may open once it is over.
fn joined(failures: Vec<(Reason, String)>) -> (Reason, String) {
    let reasons = [Reason::SecretBackendUnavailable, Reason::SecretPermissionDenied];
    let reason = reasons.into_iter().find(|reason| failures.iter().any(|(own, _)| own == reason));
    let messages: Vec<String> = failures.into_iter().map(|(_, message)| message).take(10).collect();
    (reason.unwrap_or(Reason::ParseError), messages.join("; "))
}

/// In a `.env` file, a list is a map by its indices.
fn items(list: &Json) -> Vec<&Json> {
    list.as_array().into_iter().flatten().chain(list.as_object().into_iter().flat_map(|map| map.values())).collect()
}

fn text(scalar: &Json) -> String {
    match scalar {
        Json::String(text) => text.clone(),
        Json::Null => String::new(),
        other => other.to_string(),
    }
}
