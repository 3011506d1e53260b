//! Spring Boot configuration files.
