//! The region and the endpoints, from the options, the variables and the profile.

use dagstack_engine::source::{Credential, Failure, Outcome, ServerUrl, Tls};

use super::profile::{Files, Profile};
use crate::{
    cloud::{Client, Variables, address, is_label},
    net::Endpoint,
};

pub const VARIABLES: &str = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_SECURITY_TOKEN AWS_PROFILE \
    AWS_DEFAULT_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_CA_BUNDLE \
    AWS_ROLE_ARN AWS_ROLE_SESSION_NAME AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI \
    AWS_CONTAINER_CREDENTIALS_FULL_URI AWS_CONTAINER_AUTHORIZATION_TOKEN AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE \
    AWS_EC2_METADATA_DISABLED AWS_EC2_METADATA_V1_DISABLED AWS_EC2_METADATA_SERVICE_ENDPOINT \
    AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE AWS_USE_FIPS_ENDPOINT AWS_USE_DUALSTACK_ENDPOINT \
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS AWS_ENDPOINT_URL AWS_ENDPOINT_URL_SECRETS_MANAGER AWS_ENDPOINT_URL_SSM \
    AWS_ENDPOINT_URL_KMS AWS_ENDPOINT_URL_STS AWS_ENDPOINT_URL_SSO AWS_ENDPOINT_URL_SSO_OIDC";

#[derive(Clone, Copy)]
pub struct Service {
    /// Its name in a host and in a signature.
    pub name: &'static str,
    /// Its name in a variable and in a `services` section.
    pub id: &'static str,
}

/// The options that every AWS source has.
#[derive(Clone, Default)]
pub struct Access {
    pub region: Option<String>,
    pub profile: Option<String>,
    pub endpoint: Option<ServerUrl>,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<Credential>,
    pub session_token: Option<Credential>,
    pub tls: Tls,
    pub timeout: std::time::Duration,
    /// A role to assume with the credentials that are found.
    pub role: Option<String>,
}

pub struct Settings {
    pub access: Access,
    pub variables: Variables,
    pub client: Client,
    files: Files,
    profile: Profile,
}

impl Settings {
    pub fn read(access: Access, variables: Variables) -> Outcome<Settings> {
        let files = Files::read(&variables)?;
        // Most of AWS's SDKs have this order, though botocore has the other.
        let named = variables.get("AWS_PROFILE").or(variables.get("AWS_DEFAULT_PROFILE"));
        let profile = files.profile(access.profile.as_deref().or(named).unwrap_or("default"))?;
        let mut tls = access.tls.clone();
        if tls.ca_file.is_none() && tls.ca_pem.is_none() {
            let bundle = variables.get("AWS_CA_BUNDLE").or(profile.get("ca_bundle"));
            tls.ca_file = bundle.and_then(|path| variables.path(path));
        }
        Ok(Settings { client: Client::new(tls, access.timeout), access, variables, files, profile })
    }

    pub fn profile_name(&self) -> &str {
        &self.profile.name
    }

    /// The variable `AWS_NAME`, or else the profile's `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(&format!("AWS_{}", name.to_uppercase())).or(self.profile.get(name))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn region(&self) -> Option<&str> {
        let variable = self.variables.get("AWS_REGION").or(self.variables.get("AWS_DEFAULT_REGION"));
        self.access.region.as_deref().or(variable).or(self.profile.get("region"))
    }

    /// The region of `resource` if that is an ARN, and otherwise the usual one.
    pub fn region_of<'a>(&'a self, resource: &'a str) -> Outcome<&'a str> {
        let own = resource.strip_prefix("arn:").and_then(|rest| rest.split(':').nth(2)).filter(|own| !own.is_empty());
        let advice = "no AWS region is set; give the option region, or set AWS_REGION or the profile's region";
        own.or(self.region()).ok_or_else(|| Failure::Refused(advice.into()))
    }

    pub fn endpoint(&self, service: Service, region: &str) -> Outcome<Endpoint> {
        if !is_label(region) {
            return Err(Failure::Refused("an AWS region has only letters, digits and '-', as in eu-west-1".into()));
        }
        if let Some(url) = self.configured_endpoint(service) {
            return address(url, "the AWS endpoint in the variables or the profile").map(|base| base.at("/", ""));
        }
        // The portal and the OIDC service of IAM Identity Center have one host in each region.
        let has_variants = !service.id.starts_with("sso");
        let is_on = |name| has_variants && self.is_on(name);
        let is_dual_stack = is_on("use_dualstack_endpoint");
        // In GovCloud, the plain hosts of these two are the FIPS ones.
        let is_always_fips = region.starts_with("us-gov-") && matches!(service.id, "sts" | "ssm") && !is_dual_stack;
        let fips = if is_on("use_fips_endpoint") && !is_always_fips { "-fips" } else { "" };
        let domain = match (region.split('-').take(2).collect::<Vec<_>>().as_slice(), is_dual_stack) {
            (["cn", ..], false) => "amazonaws.com.cn",
            (["cn", ..], true) => "api.amazonwebservices.com.cn",
            (["eusc", ..], false) => "amazonaws.eu",
            (["eusc", ..], true) => "api.amazonwebservices.eu",
            ([_, kind], _) if kind.starts_with("iso") => {
                return Err(Failure::Refused("an isolated AWS region needs AWS_ENDPOINT_URL".into()));
            }
            (_, true) if service.id != "secrets_manager" => "api.aws",
            _ => "amazonaws.com",
        };
        address(&format!("{}{fips}.{region}.{domain}/", service.name), "the AWS region")
    }

    fn configured_endpoint(&self, Service { id, .. }: Service) -> Option<&str> {
        let services = self.profile.get("services").and_then(|name| self.files.section("services", name));
        let in_services = services.and_then(|section| section.get(&format!("{id}.endpoint_url")));
        self.variables
            .get(&format!("AWS_ENDPOINT_URL_{}", id.to_uppercase()))
            .or(self.variables.get("AWS_ENDPOINT_URL"))
            .or(in_services.map(String::as_str))
            .or(self.profile.get("endpoint_url"))
            .filter(|_| !self.is_on("ignore_configured_endpoint_urls"))
    }
}

#[cfg(test)]
mod tests {
    use super::{super::secrets::PARAMETER_STORE, *};

    /// It only works out the address.
    fn endpoint(config: &str, region: &str, variable: (&str, &str)) -> Outcome<String> {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join("config");
        std::fs::write(&file, config).unwrap();
        let variables =
            [("HOME", home.path().to_str().unwrap()), ("AWS_CONFIG_FILE", file.to_str().unwrap()), variable];
        let settings = Settings::read(Access::default(), Variables::copy(VARIABLES, &variables))?;
        Ok(settings.endpoint(PARAMETER_STORE, region)?.url())
    }

    #[test]
    fn the_most_specific_setting_gives_the_endpoint() {
        let profile = "[default]\nendpoint_url = http://all.test\n";
        let services = &format!("{profile}services = own\n[services own]\nssm =\n  endpoint_url = http://ssm.test\n");
        let (none, fips) = (("", ""), ("AWS_USE_FIPS_ENDPOINT", "true"));
        let dual_stack = "[default]\nuse_dualstack_endpoint = true\n";
        for (config, region, variable, expected) in [
            ("", "eu-west-1", none, "https://ssm.eu-west-1.amazonaws.com/"),
            ("", "cn-north-1", none, "https://ssm.cn-north-1.amazonaws.com.cn/"),
            ("", "us-east-1", fips, "https://ssm-fips.us-east-1.amazonaws.com/"),
            ("", "us-gov-west-1", fips, "https://ssm.us-gov-west-1.amazonaws.com/"),
            (dual_stack, "us-gov-west-1", fips, "https://ssm-fips.us-gov-west-1.api.aws/"),
            (profile, "r", none, "http://all.test/"),
            (services, "r", none, "http://ssm.test/"),
            (services, "r", ("AWS_ENDPOINT_URL_SSM", "http://own.test"), "http://own.test/"),
            (services, "r", ("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true"), "https://ssm.r.amazonaws.com/"),
        ] {
            assert_eq!(endpoint(config, region, variable).unwrap(), expected);
        }
        assert!(endpoint("", "other.test/", none).is_err());
    }
}
