//! `sluss deploy` and `sluss destroy`: plans, failures and secrets.

use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};
use sluss_platform::aws::Aws;

use crate::http::Request;
use crate::stack::call;
use crate::support::{Outcome, Project, variable};

const URL: &str = "postgresql://ann:hunter1@127.0.0.1/shop";

fn undeployed(name: &str) -> Project {
    variable("SLUSS_TEST_AWS");
    let project = Project::new().on_stack(name);
    project.connect_to(URL);
    project
}

fn secret(operation: &str, id: &str) -> Value {
    let operation = format!("secretsmanager.{operation}");
    call("secretsmanager", &operation, &json!({ "SecretId": id }))
}

#[test]
fn a_stack_is_planned_fails_is_deployed_updated_and_destroyed() {
    let name = format!("life-{:x}", fastrand::u32(..));
    let (project, id) = (undeployed(&name), format!("sluss/{name}/SHOP_URL"));
    let plan = [
        "create the stack",
        "add S3::Bucket",
        &id,
        "add connection shop",
    ];
    project
        .sluss("deploy --plan")
        .succeeds()
        .prints(&plan)
        .never_shows("hunter");
    project
        .sluss("deploy")
        .fails()
        .prints(&plan)
        .says(&["--yes"]);
    project.sluss("tables").fails().says(&["has no stack"]);

    let aws = Aws::connect(None).unwrap();
    let in_the_way = format!("{name}-raw-000000000000-{}", variable("AWS_REGION"));
    aws.block_on(aws.s3().create_bucket().bucket(&in_the_way).send())
        .unwrap();
    project
        .sluss("deploy --yes")
        .fails()
        .says(&["RawBucket", "already exists"]);
    project
        .sluss("tables")
        .fails()
        .says(&["could not be created"]);
    aws.block_on(aws.s3().delete_bucket().bucket(&in_the_way).send())
        .unwrap();
    let deployed = project
        .sluss("deploy --yes --parameter MemorySize=2048")
        .succeeds();
    deployed
        .prints(&["a failed attempt", "is deployed"])
        .never_shows("hunter");
    assert_eq!(secret("GetSecretValue", &id)["SecretString"], URL);

    // Neither the parameter nor the secret changes unasked.
    project.replace(".env", "hunter1", "hunter2");
    project
        .sluss("deploy")
        .succeeds()
        .prints(&["is up to date"]);
    secret("DeleteSecret", &id);
    project
        .sluss("deploy --yes")
        .succeeds()
        .prints(&["restore the deleted secret"]);
    assert_eq!(secret("GetSecretValue", &id)["SecretString"], URL);
    let updated =
        project.sluss("deploy --yes --update-secret SHOP_URL --parameter WorkSeconds=600");
    updated
        .succeeds()
        .prints(&["change Lambda::Function", "overwrite the secret"])
        .never_shows("MemorySize");
    assert_eq!(
        secret("GetSecretValue", &id)["SecretString"],
        URL.replace("hunter1", "hunter2")
    );

    let kept = [
        "keep the bucket",
        &in_the_way,
        "keep the table",
        "keep the key",
    ];
    project
        .sluss("destroy")
        .fails()
        .prints(&kept)
        .says(&["--yes"]);
    assert_eq!(project.report("history").len(), 1);
    project.sluss("destroy --yes").succeeds().prints(&kept);
    project
        .sluss("destroy --yes")
        .fails()
        .says(&["has no stack"]);
    aws.block_on(aws.s3().head_bucket().bucket(&in_the_way).send())
        .unwrap();
}

#[test]
fn another_kind_of_stack_is_left_alone() {
    let name = format!("other-{:x}", fastrand::u32(..));
    let project = undeployed(&name);
    let aws = Aws::connect(None).unwrap();
    let template = json!({ "Resources": { "Queue": { "Type": "AWS::SQS::Queue" } } });
    let create = aws_sdk_cloudformation::Client::new(aws.config()).create_stack();
    aws.block_on(
        create
            .stack_name(&name)
            .template_body(template.to_string())
            .send(),
    )
    .unwrap();
    for command in ["deploy --yes", "destroy --yes", "tables"] {
        project
            .sluss(command)
            .fails()
            .says(&["is not one of Sluss's"]);
    }
}

#[test]
fn what_is_missing_or_mistyped_gets_a_remedy() {
    let project = undeployed("never-deployed");
    let without = |names: &[&str]| {
        let mut command = project.command("status");
        for name in names {
            command.env_remove(name);
        }
        Outcome::of(&mut command)
    };
    without(&[])
        .fails()
        .says(&["sluss deploy --stack never-deployed"]);
    without(&["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
        .fails()
        .says(&["AWS_PROFILE"]);
    let region = ["AWS_REGION", "AWS_DEFAULT_REGION"];
    without(&region)
        .refuses_to_start()
        .says(&["set AWS_REGION"]);
    project.write(
        "sluss.yaml",
        "stacks: { never-deployed: { region: eu-north-1 } }",
    );
    without(&region)
        .fails()
        .says(&["no stack never-deployed in eu-north-1"]);

    let no_zips = Outcome::of(
        project
            .command("deploy")
            .env("SLUSS_FUNCTIONS", project.folder()),
    );
    no_zips.fails().says(&["bootstrap.zip", "scripts/package"]);
    project
        .sluss("deploy --parameter Memory=1")
        .refuses_to_start()
        .says(&["did you mean MemorySize?"]);
    undeployed("Prod")
        .sluss("deploy")
        .refuses_to_start()
        .says(&["lower-case"]);
    Project::new()
        .sluss("deploy")
        .refuses_to_start()
        .says(&["--stack NAME"]);
    for command in ["init", "serve"] {
        project
            .sluss(command)
            .refuses_to_start()
            .says(&["leave out --stack"]);
    }
}

/// The emulator takes every address as confirmed, so SNS's answer is the documented one.
#[test]
fn an_address_that_has_not_confirmed_its_alarms_is_shown() {
    let sns = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", sns.local_addr().unwrap());
    thread::spawn(move || {
        let member = |arn, address| {
            format!(
                "<member><SubscriptionArn>{arn}</SubscriptionArn><Endpoint>{address}</Endpoint></member>"
            )
        };
        let members = member("PendingConfirmation", "ann@example.com")
            + &member(
                "arn:aws:sns:us-east-1:000000000000:alarms:1",
                "bo@example.com",
            );
        let body = format!(
            "<ListSubscriptionsByTopicResponse><ListSubscriptionsByTopicResult>\
             <Subscriptions>{members}</Subscriptions>\
             </ListSubscriptionsByTopicResult></ListSubscriptionsByTopicResponse>"
        );
        let request = Request::read(sns.accept().unwrap().0).unwrap();
        request.answer("200 OK", &[], &body);
    });
    let project = undeployed(&format!("mail-{:x}", fastrand::u32(..)));
    let mut deploy = project.command("deploy --yes --parameter AlarmEmail=ann@example.com");
    let outcome = Outcome::of(deploy.env("AWS_ENDPOINT_URL_SNS", endpoint)).succeeds();
    outcome
        .says(&["ann@example.com gets no alarms"])
        .never_shows("bo@");
    let again = project.sluss("deploy --yes").succeeds();
    again.never_shows("not checked");
}
