AWSTemplateFormatVersion: '2010-09-09'
Description: darkfork's weekly job, which replays every client and then scores that run.

Parameters:
  LakeStack:
    Type: String
    Description: The name of the stack made from lake.yaml.
  ConfigName:
    Type: String
    Default: darkfork.yaml
    Description: The name of the config under config/ in the bucket.
  ParityConfig:
    Type: String
    MinLength: 1
    Description: The text of parity.yaml.
  DarkforkImage:
    Type: String
  ProdUrl:
    Type: String
    Description: Production itself, not a sidecar in front of it.
  TestUrl:
    Type: String
  Schedule:
    Type: String
    Default: cron(0 1 ? * SUN *)
    Description: At least once a week, or RunNeverStarted goes off.
  Timezone:
    Type: String
    Default: UTC
    Description: The schedule's zone, such as America/New_York.
  Cluster:
    Type: String
    Description: The name of an ECS cluster.
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Private subnets that reach AWS through a NAT gateway or VPC endpoints.
  ReplaySecurityGroup:
    Type: AWS::EC2::SecurityGroup::Id
    Description: A group that may call ProdUrl and TestUrl.

Resources:
  # Both tasks get their commands from Job.
  ReplayTask:
    Type: AWS::ECS::TaskDefinition
    Properties:
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: '1024'
      Memory: '2048'
      ExecutionRoleArn: !GetAtt ExecutionRole.Arn
      TaskRoleArn: !GetAtt ReplayRole.Arn
      Volumes: [{Name: darkfork}]
      ContainerDefinitions:
        - Name: replay
          Image: !Ref DarkforkImage
          Environment:
            - Name: DARKFORK_CONFIG
              Value: !Sub ['s3://${Bucket}/config/${ConfigName}', {Bucket: {'Fn::ImportValue': !Sub '${LakeStack}-Bucket'}}]
            - {Name: DARKFORK_PROD, Value: !Ref ProdUrl}
            - {Name: DARKFORK_TEST, Value: !Ref TestUrl}
            - {Name: DARKFORK_FIREHOSE, Value: {'Fn::ImportValue': !Sub '${LakeStack}-Stream'}}
            - {Name: AWS_REGION, Value: !Ref 'AWS::Region'}
          Secrets:
            - {Name: DARKFORK_REDACT_KEY, ValueFrom: {'Fn::ImportValue': !Sub '${LakeStack}-Key'}}
          StopTimeout: 30
          ReadonlyRootFilesystem: true
          LinuxParameters: {Capabilities: {Drop: [ALL]}}
          MountPoints: [{SourceVolume: darkfork, ContainerPath: /var/lib/darkfork}]
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref Logs, awslogs-region: !Ref 'AWS::Region', awslogs-stream-prefix: ecs}

  # It has neither the key nor the client list, so reports name clients by token.
  ParityTask:
    Type: AWS::ECS::TaskDefinition
    Properties:
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: '2048'
      Memory: '4096'
      ExecutionRoleArn: !GetAtt ExecutionRole.Arn
      TaskRoleArn: !GetAtt ParityRole.Arn
      Volumes: [{Name: darkfork}]
      ContainerDefinitions:
        - Name: parity
          Image: !Ref DarkforkImage
          Environment:
            - {Name: DARKFORK_CONFIG_YAML, Value: !Ref ParityConfig}
            - {Name: AWS_REGION, Value: !Ref 'AWS::Region'}
          ReadonlyRootFilesystem: true
          LinuxParameters: {Capabilities: {Drop: [ALL]}}
          MountPoints: [{SourceVolume: darkfork, ContainerPath: /var/lib/darkfork}]
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref Logs, awslogs-region: !Ref 'AWS::Region', awslogs-stream-prefix: ecs}

  Job:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      RoleArn: !GetAtt JobRole.Arn
      DefinitionSubstitutions:
        Cluster: !Sub 'arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:cluster/${Cluster}'
        Subnets: !Join [',', !Ref Subnets]
        SecurityGroup: !Ref ReplaySecurityGroup
        ReplayTask: !Ref ReplayTask
        ParityTask: !Ref ParityTask
        Bucket: {'Fn::ImportValue': !Sub '${LakeStack}-Bucket'}
        Verdicts: {'Fn::ImportValue': !Sub '${LakeStack}-Verdicts'}
      Definition:
        QueryLanguage: JSONata
        TimeoutSeconds: 28800 # 8 hours, so that it cannot run on far into the day
        StartAt: Begin
        States:
          # The same "started" in the input means the same run, which then goes on where it was.
          Begin:
            Type: Pass
            Assign:
              since: "{% $substring($exists($states.input.started) ? $states.input.started : $states.context.Execution.StartTime, 0, 16) & 'Z' %}"
            Next: Name
          Name:
            Type: Pass
            Assign:
              run: "{% $contains($since, /^[0-9-]{10}T[0-9]{2}:[0-9]{2}Z$/) ? 'weekly-' & $replace($since, ':', '') : $error('write started as 2026-12-27T01:00Z') %}"
            Next: Replay

          Replay:
            Type: Task
            Resource: arn:aws:states:::ecs:runTask.sync
            Arguments:
              Cluster: ${Cluster}
              TaskDefinition: ${ReplayTask}
              LaunchType: FARGATE
              NetworkConfiguration:
                AwsvpcConfiguration: {Subnets: "{% $split('${Subnets}', ',') %}", SecurityGroups: ['${SecurityGroup}']}
              Overrides:
                ContainerOverrides:
                  - Name: replay
                    Command:
                      - replay
                      - "{% '--run=' & $run %}"
                      - --clients=s3://${Bucket}/clients/clients.csv
                      - --state=s3://${Bucket}/state/
            Retry: [{ErrorEquals: [States.ALL], MaxAttempts: 2, IntervalSeconds: 300}]
            Next: Parity

          Parity:
            Type: Task
            Resource: arn:aws:states:::ecs:runTask.sync
            Arguments:
              Cluster: ${Cluster}
              TaskDefinition: ${ParityTask}
              LaunchType: FARGATE
              NetworkConfiguration:
                AwsvpcConfiguration: {Subnets: "{% $split('${Subnets}', ',') %}", SecurityGroups: ['${SecurityGroup}']}
              Overrides:
                ContainerOverrides:
                  - Name: parity
                    Command:
                      - parity
                      - s3://${Bucket}/lake/
                      - "{% '--run=' & $run %}"
                      - "{% '--since=' & $since %}"
                      - --wait=20m
                      - --history=s3://${Bucket}/history/
                      - "{% '--output=html=s3://${Bucket}/reports/' & $run & '/report.html' %}"
                      - "{% '--output=json=s3://${Bucket}/reports/' & $run & '/report.json' %}"
            Retry: [{ErrorEquals: [AmazonECS.Unknown, ECS.AmazonECSException, ECS.ServerException], MaxAttempts: 2, IntervalSeconds: 60}]
            Assign: {verdict: pass}
            Next: Tell
            # Any exit code but 0 arrives as this error, whose cause is the task in JSON.
            Catch:
              - ErrorEquals: [States.TaskFailed]
                Output:
                  cause: '{% $states.errorOutput.Cause %}'
                  code: "{% ($cause := $states.errorOutput.Cause; $code := $substring($cause, 0, 1) = '{' ? $parse($cause).Containers[Name = 'parity'].ExitCode; $exists($code) ? $code : 2) %}"
                Next: ExitCode

          ExitCode:
            Type: Choice
            Choices:
              - {Condition: '{% $states.input.code = 1 %}', Assign: {verdict: fail}, Next: Tell}
              - {Condition: '{% $states.input.code = 3 %}', Assign: {verdict: inconclusive}, Next: Tell}
            Default: NotScored

          Tell:
            Type: Task
            Resource: arn:aws:states:::sns:publish
            Arguments:
              TopicArn: ${Verdicts}
              Subject: "{% 'darkfork ' & $run & ': ' & $verdict %}"
              Message: "{% 'The verdict is ' & $verdict & '. The report is s3://${Bucket}/reports/' & $run & '/report.html' %}"
            Retry: [{ErrorEquals: [States.ALL], MaxAttempts: 3, IntervalSeconds: 10}]
            Next: Verdict

          # A verdict of fail is the job doing its work, and pages nobody. An inconclusive
          # run leaves the week without an answer, and does.
          Verdict:
            Type: Choice
            Choices: [{Condition: "{% $verdict = 'inconclusive' %}", Next: Inconclusive}]
            Default: Judged
          Judged:
            Type: Succeed
            Output: {run: '{% $run %}', verdict: '{% $verdict %}'}
          Inconclusive:
            Type: Fail
            Error: Inconclusive
            Cause: "{% 'The reason is in s3://${Bucket}/reports/' & $run & '/report.html' %}"
          NotScored:
            Type: Fail
            Error: NotScored
            Cause: '{% $states.input.cause %}'

  # An alarm can look back seven days at most, which leaves a weekly job no slack. So
  # this runs every hour, and succeeds if Job has started in the last 7 days and 3 hours.
  Watch:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      RoleArn: !GetAtt WatchRole.Arn
      DefinitionSubstitutions:
        Job: !Ref Job
      Definition:
        QueryLanguage: JSONata
        TimeoutSeconds: 300
        StartAt: Newest
        States:
          Newest:
            Type: Task
            Resource: arn:aws:states:::aws-sdk:sfn:listExecutions
            Arguments: {StateMachineArn: '${Job}', MaxResults: 1}
            Next: Age
          Age:
            Type: Choice
            Choices:
              - Condition: '{% $count($states.input.Executions) > 0 and $millis() - $toMillis($states.input.Executions[0].StartDate) < (7 * 24 + 3) * 3600000 %}'
                Next: OnTime
            Default: Overdue
          OnTime: {Type: Succeed}
          Overdue: {Type: Fail, Error: Overdue}

  EveryWeek:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: !Ref Schedule
      ScheduleExpressionTimezone: !Ref Timezone
      FlexibleTimeWindow: {Mode: 'OFF'}
      Target:
        Arn: !Ref Job
        RoleArn: !GetAtt ScheduleRole.Arn
        Input: '{"started": "<aws.scheduler.scheduled-time>"}'
        # The default would start it up to a day late, in working hours.
        RetryPolicy: {MaximumEventAgeInSeconds: 3600, MaximumRetryAttempts: 10}

  EveryHour:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: rate(1 hour)
      FlexibleTimeWindow: {Mode: 'OFF'}
      Target:
        Arn: !Ref Watch
        RoleArn: !GetAtt ScheduleRole.Arn
        RetryPolicy: {MaximumEventAgeInSeconds: 900, MaximumRetryAttempts: 5}

  RunFailed:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The weekly run broke, was stopped or was inconclusive. See docs/operations.md#the-weekly-run-failed
      Metrics:
        - {Id: total, Expression: 'SUM([failed, timedOut, aborted])'}
        - Id: failed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/States, MetricName: ExecutionsFailed, Dimensions: [{Name: StateMachineArn, Value: !Ref Job}]}
            Period: 300
            Stat: Sum
        - Id: timedOut
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/States, MetricName: ExecutionsTimedOut, Dimensions: [{Name: StateMachineArn, Value: !Ref Job}]}
            Period: 300
            Stat: Sum
        - Id: aborted
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/States, MetricName: ExecutionsAborted, Dimensions: [{Name: StateMachineArn, Value: !Ref Job}]}
            Period: 300
            Stat: Sum
      EvaluationPeriods: 3
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{'Fn::ImportValue': !Sub '${LakeStack}-Alarms'}]

  # Silence counts too, so it also goes off if Watch itself is not started.
  RunNeverStarted:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No weekly run has started for over a week. See docs/operations.md#the-weekly-run-never-started
      Namespace: AWS/States
      MetricName: ExecutionsSucceeded
      Dimensions: [{Name: StateMachineArn, Value: !Ref Watch}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 3
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{'Fn::ImportValue': !Sub '${LakeStack}-Alarms'}]

  Logs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: 90}

  ReplayRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {'aws:SourceAccount': !Ref 'AWS::AccountId'}}
      ManagedPolicyArns: [{'Fn::ImportValue': !Sub '${LakeStack}-ReplayPolicy'}]

  ParityRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {'aws:SourceAccount': !Ref 'AWS::AccountId'}}
      ManagedPolicyArns: [{'Fn::ImportValue': !Sub '${LakeStack}-ParityPolicy'}]

  ExecutionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {'aws:SourceAccount': !Ref 'AWS::AccountId'}}
      Policies:
        - PolicyName: start
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - {Effect: Allow, Action: 'ecr:GetAuthorizationToken', Resource: '*'} # it takes no resource
              - Effect: Allow
                Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
                Resource: !Sub 'arn:${AWS::Partition}:ecr:${AWS::Region}:${AWS::AccountId}:repository/*'
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt Logs.Arn
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: {'Fn::ImportValue': !Sub '${LakeStack}-Key'}

  JobRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: {Service: states.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {'aws:SourceAccount': !Ref 'AWS::AccountId'}}
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - {Effect: Allow, Action: 'ecs:RunTask', Resource: [!Ref ReplayTask, !Ref ParityTask]}
              - Effect: Allow
                Action: [ecs:DescribeTasks, ecs:StopTask]
                Resource: !Sub 'arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/${Cluster}/*'
              - Effect: Allow
                Action: iam:PassRole
                Resource: [!GetAtt ExecutionRole.Arn, !GetAtt ReplayRole.Arn, !GetAtt ParityRole.Arn]
                Condition: {StringEquals: {'iam:PassedToService': ecs-tasks.amazonaws.com}}
              # Step Functions learns of a task's end through this rule.
              - Effect: Allow
                Action: [events:DescribeRule, events:PutRule, events:PutTargets]
                Resource: !Sub 'arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/StepFunctionsGetEventsForECSTaskRule'
              - {Effect: Allow, Action: 'sns:Publish', Resource: {'Fn::ImportValue': !Sub '${LakeStack}-Verdicts'}}

  WatchRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: {Service: states.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {'aws:SourceAccount': !Ref 'AWS::AccountId'}}
      Policies:
        - PolicyName: look
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - {Effect: Allow, Action: 'states:ListExecutions', Resource: !Ref Job}

  ScheduleRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: {Service: scheduler.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {'aws:SourceAccount': !Ref 'AWS::AccountId'}}
      Policies:
        - PolicyName: start
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - {Effect: Allow, Action: 'states:StartExecution', Resource: [!Ref Job, !Ref Watch]}

Outputs:
  Job:
    Value: !Ref Job
