//! Profiles, neighbouring files and imports.

use super::*;

fn on(condition: &str) -> Project {
    yaml(&format!(
        "POOL.core-size: 1\n---\nspring.config.activate.on-profile: {condition}\nPOOL.core-size: 2"
    ))
}

#[test]
fn a_document_applies_when_its_condition_holds() {
    for (condition, core) in [
        ("prod", "2"),
        ("Prod", "1"),
        ("dev, eu", "2"),
        ("[dev, test]", "1"),
        ("'!dev & (us | eu)'", "2"),
        ("'!(prod & eu)'", "1"),
        ("!prod", "1"),
        ("[!dev, test]", "2"),
        ("default", "1"),
    ] {
        assert_eq!(on(condition).under("prod+eu").value("core"), core, "{condition}");
    }
    assert_eq!(on("default").value("core"), "2");
    on("a & b | c").assert_refused("application.yml:3", "parentheses");
    on("prod").under("prdo").assert_notes("profile `prdo`; check its spelling");
}

#[test]
fn the_legacy_condition_applies_with_a_note() {
    let project = || yaml("spring.profiles: prod\nPOOL.core-size: 2");
    assert_eq!(project().value("core"), "8");
    assert_eq!(project().under("prod").value("core"), "2");
    project().under("prod").assert_notes("up to Spring Boot 2.7");
}

#[test]
fn a_document_for_a_cloud_platform_needs_that_platform() {
    let project =
        || yaml("spring.config.activate.on-cloud-platform: kubernetes\nPOOL.core-size: 2");
    assert_eq!(project().value("core"), "8");
    let env = &[("SPRING_MAIN_CLOUDPLATFORM", "KUBERNETES")];
    assert_eq!(Project { env, ..project() }.value("core"), "2");
}

#[test]
fn the_last_active_profile_wins() {
    let project = |keys: &str| {
        yaml(&format!("spring.profiles: {{ {keys} }}"))
            .and("application-a.yml", "POOL.core-size: 1")
            .and("application-b.properties", "POOL.core-size=2")
    };
    for (keys, core) in [
        ("active: 'b, a'", "1"),
        ("active: [a, b]", "2"),
        ("active: a, include: b", "1"),
        ("active: a, group.a: [b, a]", "2"),
        ("default: b", "2"),
        ("active: '${STAGE:a}'", "1"),
    ] {
        assert_eq!(project(keys).value("core"), core, "{keys}");
    }
    assert_eq!(
        project("active: @stage@").under("b").sourced("core"),
        "2 from application-b.properties:1"
    );
    project("active: @stage@").assert_refused("application.yml:1", "choose with `profile`");
    let env = &[("SPRING_PROFILES_ACTIVE", "b")];
    assert_eq!(Project { env, ..project("active: a") }.value("core"), "2");
}

#[test]
fn a_profile_cannot_activate_another() {
    let project = || yaml("").and("application-a.yml", "spring.profiles.include: b");
    project().under("a").assert_refused("application-a.yml:1", "add those profiles");
    assert!(project().under("a,b").read().is_ok());
}

#[test]
fn neighbours_and_the_environment_override_in_order() {
    let mut project =
        yaml("POOL.core-size: 1").and("application.yaml", "POOL.core-size: 9").under("p");
    assert_eq!(project.value("core"), "1");
    for name in ["application.properties", "config/application.yml", "application-p.yml"] {
        project = project.and(name, "POOL.core-size: 2");
        assert_eq!(project.sourced("core").replace('\\', "/"), format!("2 from {name}:1"));
    }
    let env = &[("SPRING_TASK_EXECUTION_POOL_CORE_SIZE", "3")];
    assert_eq!(Project { env, ..project }.value("core"), "3");
}

#[test]
fn naming_a_profiles_file_reads_the_base_file_too() {
    let project = project("application-prod.yml", "POOL.max-size: 4")
        .and("application.yml", "POOL.core-size: 2");
    assert_eq!([project.value("core"), project.value("max")], ["2", "4"]);
}

#[test]
fn an_import_overrides_its_importer() {
    let importing = |target| {
        yaml(&format!("spring.config.import: {target}\nPOOL.core-size: ${{SIZE:1}}"))
            .and("pool.yml", "POOL.core-size: 2\nspring.config.import: application.yml")
            .and("pool-prod.yml", "POOL.core-size: 3")
            .and(".env", "SIZE=4")
    };
    assert_eq!(importing("classpath:/pool.yml").sourced("core"), "2 from pool.yml:1");
    assert_eq!(importing("pool.yml").under("prod").value("core"), "3");
    assert_eq!(importing("optional:file:.env[.properties]").sourced("core"), "4 from .env:1");
    assert_eq!(importing("optional:gone.yml").value("core"), "1");
    importing("gone.yml").assert_refused("application.yml:1", "does not exist");
    importing("configserver:${URL}").assert_notes("application.yml:1: this import is not read");
}
