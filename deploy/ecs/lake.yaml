AWSTemplateFormatVersion: '2010-09-09'
Description: darkfork's lake, with its Firehose stream, redaction key, policies and topics.

Parameters:
  LakeDays:
    Type: Number
    Default: 35
    MinValue: 8
    Description: How long records are kept. Reports and the history are kept for good.
  Email:
    Type: String
    Default: ''
    Description: An address to subscribe to both topics, if any.

Conditions:
  HasEmail: !Not [!Equals [!Ref Email, '']]

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      # No rule expires history/, reports/, clients/ or config/.
      LifecycleConfiguration:
        Rules:
          - {Id: lake, Status: Enabled, Prefix: lake/, ExpirationInDays: !Ref LakeDays}
          - {Id: errors, Status: Enabled, Prefix: errors/, ExpirationInDays: !Ref LakeDays}
          - {Id: state, Status: Enabled, Prefix: state/, ExpirationInDays: !Ref LakeDays}
          - {Id: uploads, Status: Enabled, AbortIncompleteMultipartUpload: {DaysAfterInitiation: 2}}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Deny
            Principal: '*'
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub '${Bucket.Arn}/*']
            Condition: {Bool: {'aws:SecureTransport': 'false'}}

  # It is never rotated, since a new key gives every client a new token.
  Key:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: darkfork's redaction key
      GenerateSecretString: {PasswordLength: 64, ExcludePunctuation: true}

  Stream:
    Type: AWS::KinesisFirehose::DeliveryStream
    Properties:
      DeliveryStreamType: DirectPut
      DeliveryStreamEncryptionConfigurationInput: {KeyType: AWS_OWNED_CMK}
      ExtendedS3DestinationConfiguration:
        BucketARN: !GetAtt Bucket.Arn
        RoleARN: !GetAtt StreamRole.Arn
        # Firehose adds YYYY/MM/DD/HH/ in UTC, by which parity --since skips old hours.
        Prefix: lake/
        ErrorOutputPrefix: errors/
        CompressionFormat: GZIP
        BufferingHints: {IntervalInSeconds: 120, SizeInMBs: 64}
        CloudWatchLoggingOptions:
          Enabled: true
          LogGroupName: !Ref StreamLogs
          LogStreamName: !Ref DeliveryLog

  StreamLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: 30}

  DeliveryLog:
    Type: AWS::Logs::LogStream
    Properties: {LogGroupName: !Ref StreamLogs}

  StreamRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal: {Service: firehose.amazonaws.com}
            Action: sts:AssumeRole
            Condition: {StringEquals: {'sts:ExternalId': !Ref 'AWS::AccountId'}}
      Policies:
        - PolicyName: deliver
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action: [s3:GetBucketLocation, s3:ListBucket, s3:ListBucketMultipartUploads]
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: [s3:AbortMultipartUpload, s3:GetObject, s3:PutObject]
                Resource: [!Sub '${Bucket.Arn}/lake/*', !Sub '${Bucket.Arn}/errors/*']
              - Effect: Allow
                Action: logs:PutLogEvents
                Resource: !GetAtt StreamLogs.Arn

  # A policy for each command, for the roles of ECS tasks or of Kubernetes pods.
  ProxyPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - {Effect: Allow, Action: 'firehose:PutRecordBatch', Resource: !GetAtt Stream.Arn}
          - {Effect: Allow, Action: 's3:GetObject', Resource: !Sub '${Bucket.Arn}/config/*'}

  ReplayPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - {Effect: Allow, Action: 'firehose:PutRecordBatch', Resource: !GetAtt Stream.Arn}
          - {Effect: Allow, Action: 's3:GetObject', Resource: !Sub '${Bucket.Arn}/config/*'}
          - {Effect: Allow, Action: 's3:GetObject', Resource: !Sub '${Bucket.Arn}/clients/*'}
          - {Effect: Allow, Action: ['s3:GetObject', 's3:PutObject'], Resource: !Sub '${Bucket.Arn}/state/*'}
          # Without it, S3 says that a new run's state is denied, not that it is missing.
          - {Effect: Allow, Action: 's3:ListBucket', Resource: !GetAtt Bucket.Arn}

  ParityPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: '2012-10-17'
        Statement:
          - {Effect: Allow, Action: 's3:ListBucket', Resource: !GetAtt Bucket.Arn}
          - {Effect: Allow, Action: 's3:GetObject', Resource: !Sub '${Bucket.Arn}/lake/*'}
          - {Effect: Allow, Action: ['s3:GetObject', 's3:PutObject'], Resource: !Sub '${Bucket.Arn}/history/*'}
          - {Effect: Allow, Action: 's3:PutObject', Resource: !Sub '${Bucket.Arn}/reports/*'}

  # For whoever is on call: darkfork is not doing its work.
  Alarms:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: !If [HasEmail, [{Protocol: email, Endpoint: !Ref Email}], !Ref 'AWS::NoValue']

  # For the team that writes the new version: what each weekly run found.
  Verdicts:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: !If [HasEmail, [{Protocol: email, Endpoint: !Ref Email}], !Ref 'AWS::NoValue']

  DeliveryIsLate:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Firehose has held records for 15 minutes without writing them to S3. See docs/operations.md#firehose-is-down
      Namespace: AWS/Firehose
      MetricName: DeliveryToS3.DataFreshness
      Dimensions: [{Name: DeliveryStreamName, Value: !Ref Stream}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

Outputs:
  Bucket:
    Value: !Ref Bucket
    Export: {Name: !Sub '${AWS::StackName}-Bucket'}
  Stream:
    Value: !Ref Stream
    Export: {Name: !Sub '${AWS::StackName}-Stream'}
  Key:
    Value: !Ref Key
    Export: {Name: !Sub '${AWS::StackName}-Key'}
  ProxyPolicy:
    Value: !Ref ProxyPolicy
    Export: {Name: !Sub '${AWS::StackName}-ProxyPolicy'}
  ReplayPolicy:
    Value: !Ref ReplayPolicy
    Export: {Name: !Sub '${AWS::StackName}-ReplayPolicy'}
  ParityPolicy:
    Value: !Ref ParityPolicy
    Export: {Name: !Sub '${AWS::StackName}-ParityPolicy'}
  Alarms:
    Value: !Ref Alarms
    Export: {Name: !Sub '${AWS::StackName}-Alarms'}
  Verdicts:
    Value: !Ref Verdicts
    Export: {Name: !Sub '${AWS::StackName}-Verdicts'}
