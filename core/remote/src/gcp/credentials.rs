//! Application Default Credentials, in the order of Google's libraries.

use std::path::PathBuf;

use dagstack_engine::source::{Credential, Failure, Outcome};
use serde_json::Value;

use super::credential_file;
use crate::{
    cloud::{Chain, Client, Grant, Refusal, Variables, address, during, oauth, read_if_present, read_named},
    net::{Reply, Request},
};

pub const VARIABLES: &str = "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT \
    GOOGLE_CLOUD_QUOTA_PROJECT CLOUDSDK_CONFIG CLOUDSDK_CORE_PROJECT CLOUDSDK_ACTIVE_CONFIG_NAME GCE_METADATA_HOST \
    GCE_METADATA_ROOT NO_GCE_CHECK";
const NAMED_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const NOWHERE: &str = "no Google credentials were found: GOOGLE_APPLICATION_CREDENTIALS is not set, \
    `gcloud auth application-default login` has left no file";

pub struct Credentials {
    pub token: Option<Credential>,
    pub file: Option<PathBuf>,
    pub variables: Variables,
    pub client: Client,
}

pub struct Identity {
    pub token: Credential,
    /// The project that the credentials belong to.
    pub project: Option<String>,
    /// The project that pays for a person's requests.
    pub quota_project: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Place {
    Token,
    NamedFile,
    Gcloud,
    Metadata,
}

impl Chain for Credentials {
    type Credentials = Identity;
    type Place = Place;

    fn find(&self) -> Outcome<(Place, Grant<Identity>)> {
        let place = if self.token.is_some() {
            Place::Token
        } else if self.file.is_some() || self.variables.get(NAMED_FILE).is_some() {
            Place::NamedFile
        } else if self.gcloud_file("application_default_credentials.json")?.is_some() {
            Place::Gcloud
        } else if self.variables.is_true("NO_GCE_CHECK") {
            return Err(Failure::Denied(format!("{NOWHERE}, and NO_GCE_CHECK switches the metadata server off")));
        } else {
            let probe_timeout = self.client.probe_timeout(self.variables.get("GCE_METADATA_HOST"));
            let project = self.metadata("project/project-id", probe_timeout);
            if project.is_err_and(|refusal| refusal.status == 0) {
                return Err(Failure::Denied(format!("{NOWHERE}, and no metadata server answered")));
            }
            Place::Metadata
        };
        Ok((place, self.ask(place)?))
    }

    fn ask(&self, place: Place) -> Outcome<Grant<Identity>> {
        let (token, project, file) = match place {
            Place::Token => {
                (Grant { credentials: self.token.clone().unwrap_or_default(), ends_at: None }, None, Value::Null)
            }
            Place::NamedFile | Place::Gcloud => {
                let step = |failure| during("the Google credentials file", failure);
                let file: Value = serde_json::from_str(&self.file_at(place)?)
                    .map_err(|_| step(Failure::Denied("it is not JSON".into())))?;
                let token = credential_file::token(&self.client, &file).map_err(step)?;
                let project = file["project_id"].as_str().map(String::from);
                (token, project.or_else(|| self.gcloud_project().filter(|_| matches!(place, Place::Gcloud))), file)
            }
            Place::Metadata => {
                let get = |path| {
                    let reply = self.metadata(path, self.client.timeout);
                    reply.map_err(|refusal| during("Google's metadata server", refusal.of_login()))
                };
                let token = oauth::token_in(&get("instance/service-accounts/default/token")?.json()?, "access_token")?;
                (token, String::from_utf8(get("project/project-id")?.bytes()?).ok(), Value::Null)
            }
        };
        let quota_project = self.variables.get("GOOGLE_CLOUD_QUOTA_PROJECT").or(file["quota_project_id"].as_str());
        let identity = Identity { token: token.credentials, project, quota_project: quota_project.map(String::from) };
        Ok(Grant { credentials: identity, ends_at: token.ends_at })
    }
}

impl Credentials {
    fn file_at(&self, place: Place) -> Outcome<String> {
        match (place, &self.file) {
            (Place::Gcloud, _) => self
                .gcloud_file("application_default_credentials.json")?
                .ok_or_else(|| Failure::Denied("gcloud's application default credentials have gone".into())),
            (_, Some(path)) => read_named(path, "the option credentials_file"),
            (_, None) => read_named(self.variables.get(NAMED_FILE).unwrap_or_default(), NAMED_FILE),
        }
    }

    fn gcloud_file(&self, name: &str) -> Outcome<Option<String>> {
        let folder = match (self.variables.get("CLOUDSDK_CONFIG"), self.variables.get("APPDATA")) {
            (Some(folder), _) => Some(folder.into()),
            (None, Some(data)) if cfg!(windows) => Some(PathBuf::from(data).join("gcloud")),
            _ => self.variables.path("~/.config/gcloud"),
        };
        folder.map_or(Ok(None), |folder| read_if_present(&folder.join(name)))
    }

    /// What `gcloud config get project` prints.
    fn gcloud_project(&self) -> Option<String> {
        if let Some(project) = self.variables.get("CLOUDSDK_CORE_PROJECT") {
            return Some(project.into());
        }
        let active = self.gcloud_file("active_config").ok()?;
        let name = self.variables.get("CLOUDSDK_ACTIVE_CONFIG_NAME").or(active.as_deref()).unwrap_or("default");
        let text = self.gcloud_file(&format!("configurations/config_{}", name.trim())).ok()??;
        let core = text.split_once("[core]")?.1.lines().take_while(|line| !line.starts_with('['));
        let mut settings = core.filter_map(|line| line.split_once('='));
        settings.find(|(name, _)| name.trim() == "project").map(|(_, project)| project.trim().into())
    }

    fn metadata(&self, path: &str, timeout: std::time::Duration) -> Result<Reply, Refusal> {
        let host = self.variables.get("GCE_METADATA_HOST").or(self.variables.get("GCE_METADATA_ROOT"));
        let url = format!("http://{}/computeMetadata/v1/{path}", host.unwrap_or("metadata.google.internal"));
        let endpoint = address(&url, "GCE_METADATA_HOST")?;
        let http = self.client.direct(&endpoint)?;
        let reply = Client::send(&http, &Request::get(endpoint, timeout).header("Metadata-Flavor", "Google"))?;
        match reply.header("Metadata-Flavor") {
            Some("Google") => Ok(reply),
            _ => Err(Failure::Refused("the reply is another kind of server's".into()).into()),
        }
    }
}
