//! One adapter for each library.

use figment::providers::{Format, Yaml};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub trait Library: Sized + Sync + 'static {
    fn load(files: &[String]) -> Self;
    fn tree(&self) -> Value;
    fn read(&self, path: &str) -> i64;
    fn section<T: DeserializeOwned>(&self, path: &str) -> T;

    fn reload(&mut self, files: &[String]) {
        *self = Self::load(files);
    }
}

impl Library for dagstack_config::Config {
    fn load(files: &[String]) -> Self {
        Self::load_paths(files).unwrap()
    }

    fn tree(&self) -> Value {
        serde_json::to_value(self.get("").unwrap()).unwrap()
    }

    fn read(&self, path: &str) -> i64 {
        self.get_int(path).unwrap()
    }

    fn section<T: DeserializeOwned>(&self, path: &str) -> T {
        self.get_section(path).unwrap()
    }

    fn reload(&mut self, _: &[String]) {
        Self::reload(self).unwrap();
    }
}

impl Library for config::Config {
    fn load(files: &[String]) -> Self {
        let sources = files.iter().map(|file| config::File::new(file, config::FileFormat::Yaml));
        sources
            .fold(Self::builder(), config::ConfigBuilder::<config::builder::DefaultState>::add_source)
            .build()
            .unwrap()
    }

    fn tree(&self) -> Value {
        self.clone().try_deserialize().unwrap()
    }

    fn read(&self, path: &str) -> i64 {
        self.get_int(path).unwrap()
    }

    fn section<T: DeserializeOwned>(&self, path: &str) -> T {
        self.get(path).unwrap()
    }
}

impl Library for figment::Figment {
    fn load(files: &[String]) -> Self {
        files.iter().map(Yaml::file_exact).fold(Self::new(), Self::merge)
    }

    fn tree(&self) -> Value {
        self.extract().unwrap()
    }

    fn read(&self, path: &str) -> i64 {
        self.extract_inner(path).unwrap()
    }

    fn section<T: DeserializeOwned>(&self, path: &str) -> T {
        self.extract_inner(path).unwrap()
    }
}
