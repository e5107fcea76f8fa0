# A job extends .fgo, and sets FGO_CI_REPOSITORY and FGO_CI_BUILD; see docs/ci.md.
.fgo:
  image: golang:1.26-bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_PIPELINE_SOURCE == "schedule"
  variables:
    FGO_CI_REF: main
    FGO_CI_SANITIZER: address
  cache:
    key: fgo-$FGO_CI_SANITIZER
    paths: [.fgo/corpus]
    when: always
  script:
    - fgo_source=$(mktemp -d)
    - git clone --quiet --depth=1 --branch="$FGO_CI_REF" -- "$FGO_CI_REPOSITORY" "$fgo_source"
    - FGO_CI_BASE="${FGO_CI_BASE:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}" "$fgo_source/ci/job.sh"
  artifacts:
    when: always
    expose_as: fgo
    paths: [.fgo/out/]
