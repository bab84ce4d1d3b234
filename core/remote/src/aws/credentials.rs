//! Finds credentials in the order that botocore does.

use dagstack_engine::source::{Credential, Failure, Outcome};
use serde::Deserialize;

use super::{
    metadata,
    profile::{Files, Profile},
    settings::Settings,
    signature::Keys,
    sso,
    sts::{self, Role},
};
use crate::cloud::{Chain, Grant, during, parse_time, program, read_named};

/// Profiles that lead further than this through `source_profile` lead in a circle.
const LONGEST_ROLE_CHAIN: usize = 16;
const NOWHERE: &str = "no AWS credentials were found in the variables, the profile or a container's endpoint";

#[derive(Clone, Copy)]
pub enum Place {
    Options,
    Variables,
    WebIdentity,
    Profile,
    Container,
    Instance,
}

impl Chain for Settings {
    type Credentials = Keys;
    type Place = Place;

    fn find(&self) -> Outcome<(Place, Grant<Keys>)> {
        let profile = Files::read(&self.variables)?.profile(self.profile_name())?;
        // A profile that the program itself names comes before the variables.
        let is_set = |name| self.access.profile.is_none() && self.variables.get(name).is_some();
        let assumes_role = profile.get("role_arn").is_some() && profile.get("web_identity_token_file").is_none();
        let place = if self.access.access_key_id.is_some() {
            Place::Options
        } else if is_set("AWS_ACCESS_KEY_ID") || is_set("AWS_SECRET_ACCESS_KEY") {
            Place::Variables
        } else if is_set("AWS_WEB_IDENTITY_TOKEN_FILE") && !assumes_role {
            Place::WebIdentity
        } else if Kind::of(&profile, false).is_some() {
            Place::Profile
        } else if metadata::is_in_container(&self.variables) {
            Place::Container
        } else {
            let keys = metadata::instance(self).map_err(|failure| match failure {
                metadata::Lack::Absent(why) => Failure::Denied(format!("{NOWHERE}, and {why}")),
                metadata::Lack::Failed(failure) => failure,
            })?;
            return Ok((Place::Instance, self.in_own_role(keys)?));
        };
        Ok((place, self.ask(place)?))
    }

    fn ask(&self, place: Place) -> Outcome<Grant<Keys>> {
        self.in_own_role(self.keys_at(place)?)
    }
}

/// How a profile gives credentials.
enum Kind {
    Role,
    Sso,
    Keys,
    Process,
    Login,
}

impl Kind {
    fn of(profile: &Profile, is_source: bool) -> Option<Kind> {
        let has = |names: &[&str]| names.iter().any(|name| profile.get(name).is_some());
        let has_keys = has(&["aws_access_key_id", "aws_secret_access_key"]);
        let in_order = [
            (Kind::Role, has(&["web_identity_token_file"])),
            // As the source of a role, a profile with keys skips its own role. That lets it be its own source.
            (Kind::Role, has(&["role_arn"]) && !(is_source && has_keys)),
            (Kind::Sso, has(&["sso_account_id", "sso_role_name"])),
            (Kind::Keys, profile.has_keys_in_credentials),
            (Kind::Login, has(&["login_session"])),
            (Kind::Process, has(&["credential_process"])),
            (Kind::Keys, has_keys),
            (Kind::Sso, has(&["sso_session", "sso_start_url"])),
        ];
        in_order.into_iter().find(|(_, applies)| *applies).map(|(kind, _)| kind)
    }
}

impl Settings {
    fn in_own_role(&self, grant: Grant<Keys>) -> Outcome<Grant<Keys>> {
        match &self.access.role {
            Some(arn) => sts::assume(self, &Role { arn, ..Role::default() }, &grant.credentials),
            None => Ok(grant),
        }
    }

    fn keys_at(&self, place: Place) -> Outcome<Grant<Keys>> {
        let variable = |name| self.variables.get(name);
        let required = |name| variable(name).ok_or_else(|| Failure::Denied(format!("the variable {name} is not set")));
        match place {
            Place::Options => {
                let [secret, token] = [&self.access.secret_access_key, &self.access.session_token]
                    .map(|given| given.as_ref().map(|given| given.0.as_str()));
                Ok(lasting(self.access.access_key_id.as_deref().unwrap_or_default(), secret.unwrap_or_default(), token))
            }
            Place::Variables => {
                let token = variable("AWS_SESSION_TOKEN").or(variable("AWS_SECURITY_TOKEN"));
                Ok(lasting(required("AWS_ACCESS_KEY_ID")?, required("AWS_SECRET_ACCESS_KEY")?, token))
            }
            Place::WebIdentity => {
                let token = read_named(required("AWS_WEB_IDENTITY_TOKEN_FILE")?, "AWS_WEB_IDENTITY_TOKEN_FILE")?;
                let arn = self.get("role_arn").map_or_else(|| required("AWS_ROLE_ARN"), Ok)?;
                let role = Role { arn, session_name: self.get("role_session_name"), ..Role::default() };
                sts::assume_with_token(self, &role, &token)
            }
            Place::Profile => {
                let files = Files::read(&self.variables)?;
                self.profile_keys(&files, &files.profile(self.profile_name())?, 0)
            }
            Place::Container => metadata::container(self).map_err(|why| during("the container's credentials", why)),
            Place::Instance => metadata::instance(self).map_err(|lack| match lack {
                metadata::Lack::Absent(why) => Failure::Unreachable(why),
                metadata::Lack::Failed(failure) => failure,
            }),
        }
    }

    fn profile_keys(&self, files: &Files, profile: &Profile, depth: usize) -> Outcome<Grant<Keys>> {
        let step = |failure| during(&format!("the AWS profile {}", profile.name), failure);
        match Kind::of(profile, depth > 0) {
            Some(Kind::Keys) => {
                let token = profile.get("aws_session_token").or(profile.get("aws_security_token"));
                Ok(lasting(profile.require("aws_access_key_id")?, profile.require("aws_secret_access_key")?, token))
            }
            Some(Kind::Role) => self.role_keys(files, profile, depth),
            Some(Kind::Sso) => sso::keys(self, files, profile),
            Some(Kind::Process) => program::output_of(profile.require("credential_process")?, None, &self.variables)
                .and_then(|output| keys_in(&output))
                .map_err(|failure| step(during("credential_process", failure))),
            Some(Kind::Login) => Err(profile.unusable(&unsupported("login_session"))),
            None => Err(profile.unusable("has no credentials")),
        }
    }

    fn role_keys(&self, files: &Files, profile: &Profile, depth: usize) -> Outcome<Grant<Keys>> {
        if profile.get("mfa_serial").is_some() {
            return Err(profile.unusable(&unsupported("mfa_serial")));
        }
        // The variables complete a web identity, unless the program or another profile has named this profile.
        let takes_variables =
            depth == 0 && self.access.profile.is_none() && profile.get("web_identity_token_file").is_some();
        let variable = |name| self.variables.get(name).filter(|_| takes_variables);
        let role = Role {
            arn: variable("AWS_ROLE_ARN").map_or_else(|| profile.require("role_arn"), Ok)?,
            session_name: variable("AWS_ROLE_SESSION_NAME").or(profile.get("role_session_name")),
            external_id: profile.get("external_id"),
            seconds: profile.get("duration_seconds"),
        };
        if let Some(path) = profile.get("web_identity_token_file") {
            let token = read_named(self.variables.path(path).unwrap_or_default(), "web_identity_token_file")?;
            return sts::assume_with_token(self, &role, &token);
        }
        let source = match (profile.get("source_profile"), profile.get("credential_source")) {
            _ if depth > LONGEST_ROLE_CHAIN => Err(profile.unusable("leads back to itself through source_profile")),
            (Some(name), None) => self.profile_keys(files, &files.profile(name)?, depth + 1),
            (None, Some("Environment")) => self.keys_at(Place::Variables),
            (None, Some("EcsContainer")) => self.keys_at(Place::Container),
            (None, Some("Ec2InstanceMetadata")) => self.keys_at(Place::Instance),
            _ => Err(profile.unusable(
                "needs either source_profile, or a credential_source of Environment, EcsContainer or Ec2InstanceMetadata",
            )),
        };
        sts::assume(self, &role, &source?.credentials)
    }
}

fn unsupported(setting: &str) -> String {
    format!(
        "has {setting}, which is not supported; use another profile whose credential_process runs \
         `aws configure export-credentials --profile NAME`"
    )
}

pub fn lasting(id: &str, secret: &str, session_token: Option<&str>) -> Grant<Keys> {
    let session_token = session_token.filter(|token| !token.is_empty()).map(Credential::new);
    Grant {
        credentials: Keys { id: id.trim().into(), secret: Credential::new(secret.trim()), session_token },
        ends_at: None,
    }
}

/// The credentials as a program or a metadata service gives them.
pub fn keys_in(json: &[u8]) -> Outcome<Grant<Keys>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Given {
        access_key_id: String,
        secret_access_key: String,
        #[serde(alias = "Token")]
        session_token: Option<String>,
        expiration: Option<String>,
    }
    let unreadable =
        || Failure::Denied("it gave no JSON with AccessKeyId, SecretAccessKey and a valid Expiration".into());
    let given: Given = serde_json::from_slice(json).map_err(|_| unreadable())?;
    let ends_at = given.expiration.map(|text| parse_time(&text).ok_or_else(unreadable)).transpose()?;
    Ok(Grant { ends_at, ..lasting(&given.access_key_id, &given.secret_access_key, given.session_token.as_deref()) })
}
