AWSTemplateFormatVersion: '2010-09-09'
Description: A Fargate service with darkfork in front of production and the test path.

Parameters:
  ForkWrites:
    Type: String
    AllowedValues: ['yes', 'no']
    Description: >-
      Whether POST, PUT, PATCH and DELETE reach the test container too. Say yes only if it
      shares no data with production and can cause no side effect, such as a payment or an email.
  Bypass:
    Type: String
    AllowedValues: ['yes', 'no']
    Default: 'no'
    Description: Whether the load balancer calls production directly, which takes darkfork out of the path.
  LakeStack:
    Type: String
    Description: The name of the stack made from lake.yaml.
  ConfigName:
    Type: String
    Default: darkfork.yaml
    Description: The name of the config under config/ in the bucket. It keeps the health check's path from being forked.
  DarkforkImage:
    Type: String
  ProdImage:
    Type: String
  TestImage:
    Type: String
  ProdPort:
    Type: Number
    Default: 8000
    Description: The containers share one address, so this is neither TestPort, 8080 nor 9901. It is passed as PORT.
  TestPort:
    Type: Number
    Default: 8001
  Tasks:
    Type: Number
    Default: 2
  Cluster:
    Type: String
    Description: The name of an ECS cluster.
  Vpc:
    Type: AWS::EC2::VPC::Id
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Private subnets that reach AWS through a NAT gateway or VPC endpoints.
  TargetGroup:
    Type: String
    Description: The ARN of a target group of type ip that a load balancer already uses.
  LoadBalancerSecurityGroup:
    Type: AWS::EC2::SecurityGroup::Id

Conditions:
  Bypassed: !Equals [!Ref Bypass, 'yes']
  ForksWrites: !Equals [!Ref ForkWrites, 'yes']

Resources:
  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: '2048'
      Memory: '4096'
      ExecutionRoleArn: !GetAtt ExecutionRole.Arn
      TaskRoleArn: !GetAtt TaskRole.Arn
      Volumes: [{Name: darkfork}]
      ContainerDefinitions:
        - Name: darkfork
          Image: !Ref DarkforkImage
          Essential: !If [Bypassed, false, true]
          Command:
            - proxy
            - !Sub '--prod=http://127.0.0.1:${ProdPort}'
            - !Sub '--test=http://127.0.0.1:${TestPort}'
            - !If [ForksWrites, --reads-only=false, --reads-only=true]
          Environment:
            - Name: DARKFORK_CONFIG
              Value: !Sub ['s3://${Bucket}/config/${ConfigName}', {Bucket: {'Fn::ImportValue': !Sub '${LakeStack}-Bucket'}}]
            - {Name: DARKFORK_FIREHOSE, Value: {'Fn::ImportValue': !Sub '${LakeStack}-Stream'}}
            # On the task's address, so that /readyz and /metrics can be reached.
            - {Name: DARKFORK_ADMIN, Value: ':9901'}
            - {Name: AWS_REGION, Value: !Ref 'AWS::Region'}
          Secrets:
            - {Name: DARKFORK_REDACT_KEY, ValueFrom: {'Fn::ImportValue': !Sub '${LakeStack}-Key'}}
          PortMappings: [{ContainerPort: 8080}, {ContainerPort: 9901}]
          # It starts after production and so stops before it, with its requests finished.
          # It does not depend on test, whose failure to start would then hold up traffic.
          DependsOn: [{ContainerName: prod, Condition: START}]
          StopTimeout: 30
          # ECS ignores the image's HEALTHCHECK.
          HealthCheck: {Command: [CMD, darkfork, health], Interval: 10, Timeout: 5, Retries: 3, StartPeriod: 10}
          Cpu: 512
          MemoryReservation: 512
          ReadonlyRootFilesystem: true
          LinuxParameters: {Capabilities: {Drop: [ALL]}}
          # The path is the image's VOLUME, or else Fargate would leave it to root.
          MountPoints: [{SourceVolume: darkfork, ContainerPath: /var/lib/darkfork}]
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref SidecarLogs, awslogs-region: !Ref 'AWS::Region', awslogs-stream-prefix: ecs, mode: non-blocking}

        - Name: prod
          Image: !Ref ProdImage
          Essential: true
          Environment: [{Name: PORT, Value: !Ref ProdPort}]
          PortMappings: [{ContainerPort: !Ref ProdPort}]
          Cpu: 1280
          MemoryReservation: 2048
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref ServiceLogs, awslogs-region: !Ref 'AWS::Region', awslogs-stream-prefix: ecs, mode: non-blocking}

        - Name: test
          Image: !Ref TestImage
          # Its crash does not end the task, and it can take little of production's CPU or memory.
          Essential: false
          RestartPolicy: {Enabled: true, RestartAttemptPeriod: 60}
          Cpu: 256
          Memory: 1024
          Environment: [{Name: PORT, Value: !Ref TestPort}]
          PortMappings: [{ContainerPort: !Ref TestPort}]
          LogConfiguration:
            LogDriver: awslogs
            Options: {awslogs-group: !Ref ServiceLogs, awslogs-region: !Ref 'AWS::Region', awslogs-stream-prefix: ecs, mode: non-blocking}

  Service:
    Type: AWS::ECS::Service
    Properties:
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      LaunchType: FARGATE
      DesiredCount: !Ref Tasks
      DeploymentConfiguration:
        DeploymentCircuitBreaker: {Enable: true, Rollback: true}
      # The target group's check goes through the sidecar, so a task gets traffic only once both answer.
      LoadBalancers:
        - TargetGroupArn: !Ref TargetGroup
          ContainerName: !If [Bypassed, prod, darkfork]
          ContainerPort: !If [Bypassed, !Ref ProdPort, 8080]
      HealthCheckGracePeriodSeconds: 120
      ServiceRegistries: [{RegistryArn: !GetAtt TasksName.Arn}]
      NetworkConfiguration:
        AwsvpcConfiguration: {Subnets: !Ref Subnets, SecurityGroups: [!Ref TaskSecurityGroup]}

  # The weekly replay calls both versions by this name. Through the load balancer, the
  # sidecar would fork its requests a second time.
  Namespace:
    Type: AWS::ServiceDiscovery::PrivateDnsNamespace
    Properties: {Name: !Sub '${AWS::StackName}.internal', Vpc: !Ref Vpc}

  TasksName:
    Type: AWS::ServiceDiscovery::Service
    Properties:
      Name: tasks
      NamespaceId: !GetAtt Namespace.Id
      DnsConfig: {RoutingPolicy: MULTIVALUE, DnsRecords: [{Type: A, TTL: 10}]}
      HealthCheckCustomConfig: {FailureThreshold: 1}

  ReplaySecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties: {GroupDescription: The weekly darkfork job, VpcId: !Ref Vpc}

  TaskSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: A service behind darkfork
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 8080, ToPort: 8080, SourceSecurityGroupId: !Ref LoadBalancerSecurityGroup}
        - {IpProtocol: tcp, FromPort: 9901, ToPort: 9901, SourceSecurityGroupId: !Ref LoadBalancerSecurityGroup}
        - {IpProtocol: tcp, FromPort: !Ref ProdPort, ToPort: !Ref ProdPort, SourceSecurityGroupId: !Ref LoadBalancerSecurityGroup} # for Bypass
        - {IpProtocol: tcp, FromPort: !Ref ProdPort, ToPort: !Ref ProdPort, SourceSecurityGroupId: !Ref ReplaySecurityGroup}
        - {IpProtocol: tcp, FromPort: !Ref TestPort, ToPort: !Ref TestPort, SourceSecurityGroupId: !Ref ReplaySecurityGroup}

  # All three containers have this role, so what production is allowed, the test path is too.
  TaskRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: {Service: ecs-tasks.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {'aws:SourceAccount': !Ref 'AWS::AccountId'}}
      ManagedPolicyArns: [{'Fn::ImportValue': !Sub '${LakeStack}-ProxyPolicy'}]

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
                Resource: [!GetAtt SidecarLogs.Arn, !GetAtt ServiceLogs.Arn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: {'Fn::ImportValue': !Sub '${LakeStack}-Key'}

  SidecarLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: 30}

  ServiceLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: 30}

  # These count lines of the log, so the alarms need no collector. A warning repeats
  # at most every 10 s, so a line is not a pair.
  DropWarnings:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref SidecarLogs
      FilterPattern: '?"are dropped and counted" ?"faster than they can be stored" ?"dropped a record" ?"torn or lost records" ?"the lake is incomplete"'
      MetricTransformations:
        - {MetricNamespace: !Sub 'darkfork/${AWS::StackName}', MetricName: DropWarnings, MetricValue: '1', DefaultValue: 0}

  FirehoseWarnings:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref SidecarLogs
      FilterPattern: '?"cannot write to Firehose" ?"a call to Firehose failed" ?"Firehose keeps refusing"'
      MetricTransformations:
        - {MetricNamespace: !Sub 'darkfork/${AWS::StackName}', MetricName: FirehoseWarnings, MetricValue: '1', DefaultValue: 0}

  BreakerWarnings:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref SidecarLogs
      FilterPattern: '"its breaker is open"'
      MetricTransformations:
        - {MetricNamespace: !Sub 'darkfork/${AWS::StackName}', MetricName: BreakerWarnings, MetricValue: '1', DefaultValue: 0}

  ConfigErrors:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref SidecarLogs
      FilterPattern: '?"the config is rejected" ?"cannot read the config"'
      MetricTransformations:
        - {MetricNamespace: !Sub 'darkfork/${AWS::StackName}', MetricName: ConfigErrors, MetricValue: '1', DefaultValue: 0}

  # A bad edit is logged once, so the alarm clears while the config may still be wrong.
  ConfigIsStale:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A sidecar cannot use its config, and a new task would not start. See docs/operations.md#the-config-is-stale
      Namespace: !Sub 'darkfork/${AWS::StackName}'
      MetricName: ConfigErrors
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{'Fn::ImportValue': !Sub '${LakeStack}-Alarms'}]

  # The line comes once, when the breaker opens, so the alarm clears while it may still be open.
  BreakerOpened:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A task's test path is down, and its pairs are not compared. See docs/operations.md#the-breaker-is-open
      Namespace: !Sub 'darkfork/${AWS::StackName}'
      MetricName: BreakerWarnings
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{'Fn::ImportValue': !Sub '${LakeStack}-Alarms'}]

  PairsAreDropped:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A sidecar lost pairs. Production is served. See docs/operations.md#pairs-are-dropped
      Namespace: !Sub 'darkfork/${AWS::StackName}'
      MetricName: DropWarnings
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{'Fn::ImportValue': !Sub '${LakeStack}-Alarms'}]

  FirehoseIsDown:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Calls to Firehose keep failing, and a task that stops now loses its spool. See docs/operations.md#firehose-is-down
      Namespace: !Sub 'darkfork/${AWS::StackName}'
      MetricName: FirehoseWarnings
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 15
      DatapointsToAlarm: 10
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [{'Fn::ImportValue': !Sub '${LakeStack}-Alarms'}]

Outputs:
  ProdUrl:
    Value: !Sub 'http://tasks.${AWS::StackName}.internal:${ProdPort}'
  TestUrl:
    Value: !Sub 'http://tasks.${AWS::StackName}.internal:${TestPort}'
  ReplaySecurityGroup:
    Value: !Ref ReplaySecurityGroup
