# Add to .gitlab-ci.yml, and copy scripts/gate to your repository.
# Set the CI/CD variables POOLBENCH_GIT_URL and POOLBENCH_GIT_REV (a commit).
poolbench:
  image: rust:1.95
  variables:
    GIT_DEPTH: "0" # The baseline comes from the history.
    GATE_BRANCH: origin/$CI_DEFAULT_BRANCH
    POOLBENCH: .poolbench/bin/poolbench
  cache:
    key: poolbench-$POOLBENCH_GIT_REV
    paths: [.poolbench]
    when: always
  script:
    - >-
      test -x "$POOLBENCH" || cargo install --locked --root .poolbench
      --git "$POOLBENCH_GIT_URL" --rev "$POOLBENCH_GIT_REV" poolbench
    - git fetch origin "+$CI_DEFAULT_BRANCH:refs/remotes/$GATE_BRANCH"
    - scripts/gate pools.toml
  artifacts:
    when: always
    expose_as: poolbench report
    paths: [poolbench-report/]
    reports:
      junit: poolbench-report/junit.xml
